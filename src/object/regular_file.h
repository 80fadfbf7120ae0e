/* Opening a path that a profiled program chose. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

/* Opens for reading, with `flags` added. Refuses all but regular files, and never waits. */
struct tt_error *tt_regular_file_open(const char *path, int flags, int *out, struct stat *status);
