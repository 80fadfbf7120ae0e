#include "paths.h"

#include <sys/stat.h>
#include <unistd.h>

bool is_same_file(const char *input, const char *output)
{
	struct stat read;
	struct stat written;
	return stat(input, &read) == 0 && S_ISREG(read.st_mode) &&
	       (output ? stat(output, &written) : fstat(STDOUT_FILENO, &written)) == 0 &&
	       read.st_dev == written.st_dev && read.st_ino == written.st_ino;
}
