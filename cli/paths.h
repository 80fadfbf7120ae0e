/* Questions about the files that a command is given. */
#pragma once

#include <stdbool.h>

/* Whether both are one regular file. An `output` of NULL is standard output. */
bool is_same_file(const char *input, const char *output);
