#include "recorder/origin.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "kernel/files.h"

struct tt_error *tt_origin_describe(struct tt_profile *profile, char *const command[])
{
	struct tt_origin *origin = &profile->origin;
	for (; *command; command++) {
		tt_string word = tt_profile_string(profile, *command);
		TT_TRY_ALLOC(word != TT_NONE && tt_vector_push(&origin->command, word));
	}
	struct utsname system = {0};
	uname(&system);
	char processor[128] = "";
	tt_file_field("/proc/cpuinfo", "model name", processor, sizeof(processor));
	const struct {
		tt_string *field;
		const char *text;
	} facts[] = {{&origin->host, system.nodename},
		     {&origin->kernel_release, system.release},
		     {&origin->architecture, system.machine},
		     {&origin->processor, processor},
		     {&origin->recorder_version, TT_VERSION}};
	for (size_t i = 0; i < TT_COUNT(facts); i++) {
		*facts[i].field = tt_profile_string(profile, facts[i].text);
		TT_TRY_ALLOC(*facts[i].field != TT_NONE);
	}
	origin->wall_start = tt_clock_read(CLOCK_REALTIME);
	origin->clock_start = tt_now();
	return NULL;
}
