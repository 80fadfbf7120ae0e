#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <ticktally/ticktally.h>

#include "commands.h"
#include "completion/completion.h"
#include "parse/arguments.h"
#include "parse/help.h"
#include "parse/values.h"
#include "print/failure.h"
#include "print/progress.h"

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
	if (code != COMMAND_FAILED && output_is_incomplete())
		code = fail("out of memory, so the output is incomplete");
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
	if (strcmp(name, "--complete") == 0) {
		completion_print(argv + 2);
		return flush_output() ? 0 : EXIT_ERROR;
	}
	if (is_keyword(name, "--help") || is_keyword(name, "-h"))
		name = "help";
	const struct command *command = find_command(name);
	return command ? run_command(command, argv + 2) : EXIT_ERROR;
}
