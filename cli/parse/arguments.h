/* Parsing a command line against a command's table of options. */
#pragma once

#include "command.h"

struct given_option {
	size_t option;	   /* An index into the command's table. */
	const char *value; /* NULL for a flag, or when an optional argument is absent. */
	bool detached;	   /* The value was a word of its own. */
};

struct arguments {
	const struct command *command;
	struct given_option *given; /* In the order of the command line. */
	size_t given_count;
	char **operands; /* Ends with NULL. */
	size_t operand_count;
	bool help;
};

bool looks_like_option(const char *word);
/* These two give NULL if there is no such option. A name may end with '='. */
const struct command_option *option_named(const struct command *command, const char *name);
const struct command_option *option_lettered(const struct command *command, char letter);

/* `words` follow the command's name and end with NULL. Prints why when it returns false. */
bool arguments_parse(struct arguments *arguments, const struct command *command, char **words);
void arguments_free(struct arguments *arguments);

/* The last use of an option; NULL when there was none. */
const struct given_option *option_given(const struct arguments *arguments, size_t option);
/* The value of its last use, or else `fallback`. */
const char *option_text(const struct arguments *arguments, size_t option, const char *fallback);
/* The values of all its uses and then NULL, to be freed; NULL when memory runs out. */
const char **option_values(const struct arguments *arguments, size_t option);
/* The first operand, or else the default recording, or perf's where there is only that. */
const char *profile_operand(const struct arguments *arguments);
