#include "recorder/origin.h"

#include <sys/utsname.h>
#include <ticktally/ranks.h>

#include "base/clock.h"
#include "kernel/files.h"

bool tt_origin_add_word(struct tt_profile *profile, const char *text)
{
	tt_string word = tt_profile_string(profile, text);
	return word != TT_NONE && tt_vector_push(&profile->origin.command, word);
}

/* A process may have written a title over its arguments, and padded it with empty ones. */
static bool add_command_of(struct tt_profile *profile, pid_t pid)
{
	char words[4096] = "";
	tt_file_text(words, sizeof(words) - 1, "/proc/%d/cmdline", pid);
	bool added = true;
	for (const char *word = words; added && *word; word += strlen(word) + 1)
		added = tt_origin_add_word(profile, word);
	return added;
}

struct tt_error *tt_origin_describe(struct tt_profile *profile, const struct tt_request *request,
				    char *const command[])
{
	if (request->target == TT_TARGET_PROCESSES)
		TT_TRY_ALLOC(add_command_of(profile, request->pids.items[0]));
	for (; request->target == TT_TARGET_COMMAND && *command; command++)
		TT_TRY_ALLOC(tt_origin_add_word(profile, *command));
	profile->origin.rank = (uint32_t)(tt_launcher_rank() + 1);
	struct utsname system = {0};
	uname(&system);
	char processor[128] = "";
	tt_file_field("/proc/cpuinfo", "model name", processor, sizeof(processor));
	profile->origin.recorder_version = tt_profile_string(profile, TT_VERSION);
	TT_TRY_ALLOC(profile->origin.recorder_version != TT_NONE);
	return tt_origin_name_machine(profile,
				      &(struct tt_machine_names){system.nodename, system.release,
								 system.machine, processor});
}

struct tt_error *tt_origin_name_machine(struct tt_profile *profile,
					const struct tt_machine_names *names)
{
	struct tt_origin *origin = &profile->origin;
	const struct {
		tt_string *field;
		const char *text;
	} facts[] = {{&origin->host, names->host},
		     {&origin->kernel_release, names->kernel_release},
		     {&origin->architecture, names->architecture},
		     {&origin->processor, names->processor}};
	for (size_t i = 0; i < TT_COUNT(facts); i++) {
		*facts[i].field = tt_profile_string(profile, facts[i].text ?: "");
		TT_TRY_ALLOC(*facts[i].field != TT_NONE);
	}
	return NULL;
}

void tt_origin_start_clock(struct tt_profile *profile)
{
	profile->origin.wall_start = tt_clock_read(CLOCK_REALTIME);
	profile->origin.clock_start = tt_now();
}
