/* Reading the text files that list code addresses, a line at a time. */
#pragma once

#include "base/error.h"

/* The line has lost its trailing white space and may be changed. Returns whether to go on. */
typedef bool tt_line_fn(void *context, char *line);

/* Leaves out lines of over 64 KiB, and a last line that has no newline yet. */
struct tt_error *tt_read_lines(int fd, const char *path, tt_line_fn *take, void *context);
/* Moves past a hexadecimal number, with or without 0x, and the blanks around it. */
bool tt_take_hex_field(char **text, uint64_t *value);
