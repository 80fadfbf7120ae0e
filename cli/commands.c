#include "commands.h"

#include <string.h>

#include "parse/habits.h"
#include "parse/help.h"
#include "parse/suggest.h"
#include "parse/values.h"
#include "print/failure.h"

/* In the order that help lists them. X(NAME) stands for NAME_command, in commands/. */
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
const struct command *const commands[] = {COMMANDS(LIST) NULL};

const struct command *command_named(const char *name)
{
	const struct command *const *command = commands;
	while (*command && !is_keyword(name, (*command)->name))
		command++;
	return *command;
}

const struct command *find_command(const char *name)
{
	const struct command *command = command_named(name);
	if (command)
		return command;
	struct suggestion nearest = {.typed = name + strspn(name, "-")};
	for (size_t i = 0; commands[i]; i++)
		suggestion_consider(&nearest, commands[i]->name);
	suggestion_consider(&nearest, "version");
	fail("there is no command '%s'", name);
	if (advise_on_habit(NULL, name))
		return NULL;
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
