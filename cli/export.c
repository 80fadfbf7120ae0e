#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <ticktally/export.h>
#include <unistd.h>

#include "choice.h"
#include "failure.h"
#include "notes.h"
#include "progress.h"
#include "values.h"

enum {
	OPTION_FORMAT = CHOICE_OPTION_COUNT,
	OPTION_OUTPUT,
	OPTION_WEIGHT,
};

static const struct command_option options[] = {
	CHOICE_OPTIONS,
	[OPTION_FORMAT] = {0, "format", "FORMAT", "What to write: folded"},
	[OPTION_OUTPUT] = {'o', "output", "OUT", "Write to this file, not to standard output"},
	[OPTION_WEIGHT] = {0, "weight", NULL,
			   "Give weights, such as nanoseconds, not sample counts"},
};

struct request {
	const char *input;
	const char *output; /* NULL for stdout. */
	const char *format;
	struct tt_export_opts opts;
};

/* Without --format, the output's suffix may name it. */
static const char *choose_format(const struct arguments *arguments, const char *output)
{
	size_t format = SIZE_MAX;
	const char *suffix = output ? strrchr(output, '.') : NULL;
	for (size_t i = 0; suffix && tt_export_format_name(i); i++)
		if (is_keyword(suffix + 1, tt_export_format_name(i)))
			format = i;
	if (!option_keyword(arguments, OPTION_FORMAT, tt_export_format_name, &format))
		return NULL;
	if (format == SIZE_MAX) {
		fail("export needs a format");
		advise("add --format %s", tt_export_format_name(0));
	}
	return tt_export_format_name(format);
}

static bool would_overwrite_input(const struct request *request)
{
	struct stat input;
	struct stat output;
	return stat(request->input, &input) == 0 && S_ISREG(input.st_mode) &&
	       (request->output ? stat(request->output, &output) : fstat(STDOUT_FILENO, &output)) ==
		       0 &&
	       input.st_dev == output.st_dev && input.st_ino == output.st_ino;
}

static int fail_to_write(const char *path, int number)
{
	fail("cannot write %s: %s", path, strerror(number));
	return advise(number == ENOSPC || number == EDQUOT
			      ? "free some space, or write to another file system"
			      : "check the path and its permissions");
}

static int write_file(const struct request *request, const struct tt_selection *selection)
{
	FILE *stream = fopen(request->output, "we");
	if (!stream)
		return fail_to_write(request->output, errno);
	struct tt_error *error = tt_export(selection, request->format, &request->opts, stream);
	int number = ferror(stream) ? errno : 0;
	if (fclose(stream) != 0)
		number = errno;
	if (!error && !number)
		return 0;
	/* Half an export would pass for a whole one. */
	struct stat status;
	if (lstat(request->output, &status) == 0 && S_ISREG(status.st_mode))
		unlink(request->output);
	return error ? fail_with(error) : fail_to_write(request->output, number);
}

static int export(const struct request *request, const struct tt_selection *selection)
{
	progress_clear();
	struct terminal messages = terminal_of(stderr);
	notes_print(&messages, tt_selection_coverage(selection), NOTES_SERIOUS);
	if (request->output)
		return write_file(request, selection);
	/* The output may be on its way to the terminal, where a progress line would mix with it. */
	struct stat status;
	if (fstat(STDOUT_FILENO, &status) != 0 || !S_ISREG(status.st_mode))
		progress_disable();
	struct tt_error *error = tt_export(selection, request->format, &request->opts, stdout);
	return error ? fail_with(error) : 0;
}

static int run(const struct arguments *arguments)
{
	const char *output = option_text(arguments, OPTION_OUTPUT, "-");
	struct request request = {
		.input = profile_operand(arguments),
		.output = strcmp(output, "-") == 0 ? NULL : output,
		.opts = {sizeof(request.opts), option_given(arguments, OPTION_WEIGHT)},
	};
	if (!(request.format = choose_format(arguments, request.output)))
		return COMMAND_FAILED;
	if (would_overwrite_input(&request)) {
		fail("the output is the recording itself, %s", request.input);
		return advise("write to another file");
	}
	struct choice choice;
	int code = choice_open(&choice, arguments, request.input)
			   ? export(&request, choice.selection)
			   : COMMAND_FAILED;
	choice_close(&choice);
	return code;
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a recording's stacks for other tools",
	.operands = "--format FORMAT [FILE]",
	.description = "Reads " TT_DEFAULT_PROFILE " unless FILE is given. The folded format has a "
		       "line for each stack, THREAD;outermost;...;leaf COUNT, as flame graph tools "
		       "expect. The filters are those of report.",
	.examples = "ticktally export --format folded > stacks.txt\n"
		    "ticktally export --weight --thread worker -o worker.folded",
	.options = options,
	.option_count = COUNT(options),
	.max_operands = 1,
	.failure_code = EXIT_ERROR,
	.run = run,
};
