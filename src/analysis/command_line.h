/* Turning a line that was written for a shell into a program's arguments. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct tt_command_line {
	char *text; /* Without surrounding white space. */
	/* Ends with NULL. Is NULL itself if the line needs more of a shell than its quoting. */
	char **words;
};

struct tt_error *tt_command_line_parse(struct tt_arena *arena, const char *text,
				       struct tt_command_line *line);
/* Sets the words to those that have a shell run the text. */
struct tt_error *tt_command_line_use_shell(struct tt_arena *arena, struct tt_command_line *line);
