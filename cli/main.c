#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <ticktally/ticktally.h>

#include "arguments.h"
#include "failure.h"
#include "help.h"
#include "progress.h"
#include "suggest.h"
#include "values.h"

/* In the order that help lists them. X(NAME) stands for NAME_command, defined in NAME.c. */
/* clang-format off */
#define COMMANDS(X) \
	X(record) \
	X(report) \
	X(diff) \
	X(annotate) \
	X(top) \
	X(info) \
	X(export) \
	X(merge) \
	X(stat) \
	X(compare) \
	X(list) \
	X(doctor) \
	X(cpu) \
	X(help)
/* clang-format on */

#define DECLARE(name) extern const struct command name##_command;
#define LIST(name) &name##_command,
COMMANDS(DECLARE)
static const struct command *const commands[] = {COMMANDS(LIST) NULL};

/* Prints why when it returns NULL. */
static const struct command *find_command(const char *name)
{
	struct suggestion nearest = {.typed = name + strspn(name, "-")};
	for (size_t i = 0; commands[i]; i++) {
		if (is_keyword(name, commands[i]->name))
			return commands[i];
		suggestion_consider(&nearest, commands[i]->name);
	}
	suggestion_consider(&nearest, "version");
	fail("there is no command '%s'", name);
	if (nearest.best)
		advise("did you mean `ticktally %s`?", nearest.best);
	else
		advise("`ticktally help` lists the commands");
	return NULL;
}

static int run_help(const struct arguments *arguments)
{
	if (!arguments->operand_count) {
		help_print_overview(stdout, commands);
		return 0;
	}
	const struct command *command = find_command(arguments->operands[0]);
	if (!command)
		return COMMAND_FAILED;
	help_print_command(stdout, command);
	return 0;
}

const struct command help_command = {
	.name = "help",
	.summary = "Show the commands, or one command's options",
	.operands = "[COMMAND]",
	.max_operands = 1,
	.failure_code = EXIT_ERROR,
	.run = run_help,
};

/* A reader that has seen enough, such as `head`, is no failure. */
static bool flush_output(void)
{
	if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
		return true;
	fail("cannot write the output: %s", strerror(errno));
	advise("check where standard output leads, and that there is space");
	return false;
}

static int run_command(const struct command *command, char **words)
{
	struct arguments arguments;
	int code = 0;
	if (!arguments_parse(&arguments, command, words))
		code = COMMAND_FAILED;
	else if (arguments.help)
		help_print_command(stdout, command);
	else
		code = command->run(&arguments);
	progress_clear();
	arguments_free(&arguments);
	return code == COMMAND_FAILED || !flush_output() ? command->failure_code : code;
}

int main(int argc, char **argv)
{
	/* Messages are printed in pieces, which must not mix with a measured program's output. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	if (argc < 2) {
		help_print_overview(stderr, commands);
		return EXIT_ERROR;
	}
	const char *name = argv[1];
	if (is_keyword(name, "--version") || is_keyword(name, "version") ||
	    is_keyword(name, "-V")) {
		printf("ticktally %s\n", tt_version());
		return flush_output() ? 0 : EXIT_ERROR;
	}
	if (is_keyword(name, "--help") || is_keyword(name, "-h"))
		name = "help";
	const struct command *command = find_command(name);
	return command ? run_command(command, argv + 2) : EXIT_ERROR;
}
