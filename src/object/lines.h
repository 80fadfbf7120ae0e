/* Reading the text files that list code addresses, a line at a time. */
#pragma once

#include "object/input.h"

/* The line has lost its trailing white space and may be changed. Returns whether to go on. */
typedef bool tt_line_fn(void *context, char *line);

/* Refuses a file of over 2 GiB, also one that grows to that. Leaves out lines of 64 KiB or more,
 * and a last line that has no newline yet. */
struct tt_error *tt_read_lines(const struct tt_input *input, const char *path, tt_line_fn *take,
			       void *context);
/* Moves past a hexadecimal number, with or without 0x, and the blanks around it. */
bool tt_take_hex_field(char **text, uint64_t *value);
