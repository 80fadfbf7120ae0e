#include "run/paths.h"

#include <string.h>
#include <sys/stat.h>
#include <ticktally/ranks.h>
#include <unistd.h>

#include "print/failure.h"

bool is_same_file(const char *input, const char *output)
{
	struct stat read;
	struct stat written;
	return stat(input, &read) == 0 && S_ISREG(read.st_mode) &&
	       (output ? stat(output, &written) : fstat(STDOUT_FILENO, &written)) == 0 &&
	       read.st_dev == written.st_dev && read.st_ino == written.st_ino;
}

/* A shell may have put the rank in the name already. One rank speaks for all. */
static bool is_shared_by_ranks(const char *pattern, const char *name)
{
	struct stat status;
	return pattern && tt_launcher_rank() == 1 && !strchr(name, '1') && !strstr(pattern, "%p") &&
	       strcmp(name, "-") != 0 && (stat(name, &status) != 0 || S_ISREG(status.st_mode));
}

char *output_name(const char *pattern)
{
	char *name = NULL;
	struct tt_error *error = tt_output_name(pattern, &name);
	if (error) {
		fail_with(error);
	} else if (is_shared_by_ranks(pattern, name)) {
		warn_user("the name %s has no rank in it, so ranks may overwrite each other", name);
		advise("put %%r in it");
	}
	return name;
}
