#include "process/missing.h"

#include <stdio.h>

enum {
	LISTED = 3,
	LONGEST_PATH = 200
};

static bool warn_of(struct tt_profile *profile, const struct tt_binaries *binaries,
		    enum tt_finding finding, const char *reason)
{
	char list[LISTED * (LONGEST_PATH + 2) + 32] = "";
	size_t count = 0, used = 0;
	tt_vector_each(binary, &binaries->all)
		if (binary->finding == finding && count++ < LISTED)
			used += (size_t)snprintf(list + used, sizeof(list) - used, "%s%.*s",
						 used ? ", " : "", LONGEST_PATH, binary->path);
	if (count > LISTED)
		(void)snprintf(list + used, sizeof(list) - used, " and %zu more", count - LISTED);
	return !count ||
	       tt_profile_warn(
		       profile,
		       "%s %s no names: %s; put the recorded %s under a directory, at the same path, and give it as --symfs",
		       list, count == 1 ? "has" : "have", reason, count == 1 ? "file" : "files");
}

bool tt_warn_of_missing(struct tt_profile *profile, const struct tt_binaries *binaries)
{
	return warn_of(profile, binaries, TT_NOT_FOUND,
		       "not found here or in perf's build-ID cache") &&
	       warn_of(profile, binaries, TT_FOUND_OTHER,
		       "what is here does not match the recording");
}
