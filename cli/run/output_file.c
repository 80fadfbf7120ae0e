#include "run/output_file.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <ticktally/output.h>

#include "print/failure.h"

bool has_suffix(const char *path, size_t length, const char *suffix)
{
	size_t size = strlen(suffix);
	return length > size && path[length - size - 1] == '.' &&
	       strncasecmp(path + length - size, suffix, size) == 0;
}

int fail_to_write(const char *path, int number)
{
	fail("cannot write %s: %s", path, strerror(number));
	if (number == ENOMEM)
		return advise("free some memory, or raise the limit shown by `ulimit -v`");
	return advise(number == ENOSPC || number == EDQUOT
			      ? "free some space, or write to another file system"
			      : "check the path and its permissions");
}

FILE *output_open(const char *path, mode_t mode)
{
	FILE *stream = NULL;
	struct tt_error *error = tt_output_stream(
		path, mode & S_IROTH ? TT_OUTPUT_REPLACE : TT_OUTPUT_PRIVATE, &stream);
	if (error)
		fail_with(error);
	return stream;
}

int output_close(FILE *stream, const char *path, struct tt_error *error)
{
	int number = ferror(stream) ? errno : 0;
	if (fclose(stream) != 0)
		number = errno;
	if (!number && output_is_incomplete())
		number = ENOMEM;
	if (!error && !number)
		return 0;
	/* Half a file would pass for a whole one. */
	tt_output_remove(path);
	return error ? fail_with(error) : fail_to_write(path, number);
}
