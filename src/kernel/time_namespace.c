#include "kernel/time_namespace.h"

#include "base/clock.h"
#include "base/strings.h"
#include "kernel/files.h"

uint64_t tt_time_namespace_offset(uint32_t tid, uint64_t fallback)
{
	static const char key[] = "monotonic";
	char text[128];
	bool found = tid ? tt_file_text(text, sizeof(text), "/proc/%u/timens_offsets", tid)
			 : tt_file_text(text, sizeof(text), "/proc/self/timens_offsets");
	if (!found || !tt_starts_with(text, key))
		return fallback;
	char *rest;
	uint64_t seconds = (uint64_t)strtoll(text + strlen(key), &rest, 10);
	return seconds * TT_SECOND + strtoull(rest, NULL, 10);
}
