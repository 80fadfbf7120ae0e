/* What a command declares. Parsing, help, completion and its manual page are derived from it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <ticktally/profile.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
	/* For `run` to return once it has printed why; stands for the command's failure code. */
	COMMAND_FAILED = -1,
	EXIT_ERROR = 2,
	/* For commands that otherwise exit as the measured program did. */
	EXIT_OWN_FAILURE = 125,
};

struct command_option {
	char letter;	  /* 0 when there is no short form. */
	const char *name; /* Without the dashes. */
	/* Such as "FILE", which also tells completion.c what to offer; NULL for a flag. */
	const char *argument;
	const char *help;
	bool argument_optional;
	/* For completion: each usual value by its index, and NULL after the last. May be NULL. */
	const char *(*keyword)(size_t index);
};

struct arguments;

struct command {
	const char *name;
	const char *summary;	 /* One line, without a final full stop. */
	const char *operands;	 /* For the usage line, such as "[FILE]". */
	const char *description; /* Help wraps it; a newline starts a paragraph. */
	const char *examples;	 /* One to a line; may be NULL. */
	/* An option is known by its index in this table. -h and --help are implied. */
	const struct command_option *options;
	size_t option_count;
	size_t max_operands;
	/* Options end at the first operand, and the operands, however many, are a program. */
	bool runs_program;
	int failure_code;
	/* Returns the exit code, or COMMAND_FAILED. */
	int (*run)(const struct arguments *arguments);
};
