/* Questions about the files that a command is given. */
#pragma once

#include <stdbool.h>

/* Whether both are one regular file. An `output` of NULL is standard output. */
bool is_same_file(const char *input, const char *output);
/* The file that -o means, to be freed; see tt_output_name. Prints why when it returns NULL. */
char *output_name(const char *pattern);
