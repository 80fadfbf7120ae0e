#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <ticktally/export.h>
#include <ticktally/output.h>
#include <unistd.h>

#include "parse/values.h"
#include "print/failure.h"
#include "print/notes.h"
#include "print/progress.h"
#include "run/choice.h"
#include "run/output_file.h"
#include "run/paths.h"

#define FORMATS "html, folded, pprof, firefox, callgrind, script or tally"

enum {
	OPTION_FORMAT = CHOICE_OPTION_COUNT,
	OPTION_OUTPUT,
	OPTION_WEIGHT,
};

static const struct command_option options[] = {
	CHOICE_OPTIONS,
	[OPTION_FORMAT] = {0, "format", "FORMAT", FORMATS, .keyword = tt_export_format_name},
	[OPTION_OUTPUT] = {'o', "output", "OUT",
			   "Write here, not to standard output. Its suffix can name the format"},
	[OPTION_WEIGHT] = {0, "weight", NULL,
			   "Give weights, such as nanoseconds, not sample counts"},
};

struct request {
	const char *input;
	const char *output; /* NULL for stdout. */
	const char *format;
	struct tt_export_opts opts;
};

/* A format's own name is a suffix too. */
static const struct {
	const char *suffix, *format;
} suffixes[] = {{"htm", "html"},     {"pb", "pprof"},	      {"prof", "pprof"},
		{"json", "firefox"}, {"collapsed", "folded"}, {"perf", "script"}};

/* These are no use on a terminal, so there they go to a file. */
static const struct {
	const char *format, *path;
} usual_files[] = {{"html", "profile.html"},
		   {"pprof", "profile.pb.gz"},
		   {"firefox", "profile.json"},
		   {"tally", NULL}};

static const char *format_of_name(const char *path, bool gzip)
{
	size_t length = strlen(path) - (gzip ? strlen(".gz") : 0);
	for (size_t i = 0; tt_export_format_name(i); i++)
		if (has_suffix(path, length, tt_export_format_name(i)))
			return tt_export_format_name(i);
	for (size_t i = 0; i < COUNT(suffixes); i++)
		if (has_suffix(path, length, suffixes[i].suffix))
			return suffixes[i].format;
	/* KCachegrind lists the files whose names begin so. */
	return strncasecmp(basename(path), "callgrind.", strlen("callgrind.")) == 0 ? "callgrind"
										    : NULL;
}

static bool choose_format(const struct arguments *arguments, struct request *request)
{
	const char *output = request->output;
	size_t chosen = SIZE_MAX;
	if (!option_keyword(arguments, OPTION_FORMAT, tt_export_format_name, &chosen))
		return false;
	request->opts.gzip = output && has_suffix(output, strlen(output), "gz");
	request->format = tt_export_format_name(chosen);
	if (!request->format && output)
		request->format = format_of_name(output, request->opts.gzip);
	if (request->format)
		return true;
	if (output)
		fail("export needs a format, and the name %s suggests none", output);
	else
		fail("export needs a format");
	advise("name an output such as -o profile.html, or add --format folded, pprof, firefox, callgrind, script or tally");
	return false;
}

static bool writes_recording(const struct request *request)
{
	return strcmp(request->format, "tally") == 0;
}

static bool avoid_terminal(struct request *request)
{
	for (size_t i = 0; !request->output && isatty(STDOUT_FILENO) && i < COUNT(usual_files);
	     i++) {
		if (strcmp(usual_files[i].format, request->format) != 0)
			continue;
		request->output = usual_files[i].path;
		if (request->output && access(request->output, F_OK) != 0) {
			warn_user("writing %s", request->output);
			return true;
		}
		fail("%s is not for a terminal%s", request->format,
		     request->output ? ", and its usual file exists already" : "");
		advise("name the output, as in -o %s", request->output ?: "copy.tally");
		return false;
	}
	return true;
}

static int write_file(const struct request *request, const struct tt_selection *selection)
{
	/* A recording is private. */
	mode_t mode = writes_recording(request) ? 0600 : 0666;
	FILE *stream = output_open(request->output, mode);
	if (!stream)
		return COMMAND_FAILED;
	return output_close(stream, request->output,
			    tt_export(selection, request->format, &request->opts, stream));
}

/* An earlier recording cannot be made again, so it is kept, as record and merge keep it. */
static int replace_recording(const struct request *request, const struct tt_selection *selection)
{
	struct stat status;
	if (lstat(request->output, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return write_file(request, selection);
	char old[PATH_MAX + sizeof(".old")];
	(void)snprintf(old, sizeof(old), "%s.old", request->output);
	if (is_same_file(request->input, old)) {
		fail("keeping the earlier %s would replace the recording itself, %s",
		     request->output, request->input);
		return advise("write to another file");
	}
	struct tt_error *error = tt_output_rename(request->output, old);
	if (error)
		return fail_with(error);
	int code = write_file(request, selection);
	if (code)
		tt_error_free(tt_output_rename(old, request->output));
	return code;
}

static int export(const struct request *request, const struct tt_selection *selection)
{
	progress_clear();
	struct terminal messages = terminal_of(stderr);
	notes_print(&messages, tt_selection_coverage(selection), NOTES_SERIOUS);
	if (request->output)
		return (writes_recording(request) ? replace_recording : write_file)(request,
										    selection);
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
	if (!choose_format(arguments, &request) || !avoid_terminal(&request))
		return COMMAND_FAILED;
	if (request.opts.gzip && writes_recording(&request)) {
		fail("a recording is compressed already, and is not written as .gz");
		return advise("leave .gz out of the output's name");
	}
	if (is_same_file(request.input, request.output)) {
		fail("the output is the recording itself, %s", request.input);
		return advise("write to another file");
	}
	struct choice choice;
	int code = COMMAND_FAILED;
	if (choice_open(&choice, arguments, request.input)) {
		char **notes = notes_list(tt_selection_coverage(choice.selection));
		request.opts.notes = (const char *const *)notes;
		code = export(&request, choice.selection);
		notes_free(notes);
	}
	choice_close(&choice);
	return code;
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a flame graph, or a file for another viewer",
	.operands = "[--format FORMAT] [-o OUT] [FILE]",
	.description =
		"Reads " TT_DEFAULT_PROFILE
		" unless FILE is given, which may be perf's too. html is an interactive flame graph in one file. The folded format has a line for each stack, THREAD;outermost;...;leaf COUNT, as flame graph tools expect. The filters are those of report.",
	.examples = "ticktally export -o profile.html\n"
		    "ticktally export perf.data -o profile.pb.gz\n"
		    "ticktally export --format folded > stacks.txt\n"
		    "ticktally export --weight --thread worker -o worker.folded",
	.options = options,
	.option_count = COUNT(options),
	.max_operands = 1,
	.failure_code = EXIT_ERROR,
	.run = run,
};
