#include "commands/diff/diff.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "parse/values.h"
#include "print/failure.h"
#include "print/formatted.h"
#include "print/notes.h"
#include "print/progress.h"
#include "run/choice.h"
#include "run/output_file.h"
#include "run/paths.h"
#include "views/views.h"

enum {
	OPTION_FAIL_ABOVE = CHOICE_OPTION_COUNT,
	OPTION_LIMIT,
	OPTION_FORMAT,
	OPTION_JSON,
	OPTION_MARKDOWN,
	OPTION_OUTPUT,
};

enum {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_MARKDOWN,
	FORMAT_HTML,
};

enum {
	EXIT_ABOVE_LIMIT = 1,
};

static const char *format_name(size_t index)
{
	static const char *const names[] = {"text", "json", "markdown", "html", NULL};
	return names[index];
}

/* Here --function is no filter, so its help is replaced. */
#pragma GCC diagnostic ignored "-Woverride-init"
/* clang-format off */
static const struct command_option options[] = {
	CHOICE_OPTIONS,
	[CHOICE_FUNCTION] = {'f', "function", "NAME", "Hold this function against --fail-above too"},
	[OPTION_FAIL_ABOVE] = {0, "fail-above", "PCT", "Exit 1 if the total or a --function grew by more than PCT% beyond sampling error"},
	[OPTION_LIMIT] = {'n', "limit", "ROWS", "Show this many rows; 0 is all (default: 25, or all in JSON)"},
	[OPTION_FORMAT] = {0, "format", "FORMAT", "text, json, markdown, or html for a differential flame graph", .keyword = format_name},
	[OPTION_JSON] = {0, "json", NULL, "The same as --format json"},
	[OPTION_MARKDOWN] = {0, "markdown", NULL, "The same as --format markdown"},
	[OPTION_OUTPUT] = {'o', "output", "OUT", "Write here, not to standard output. Its suffix can name the format"},
};
/* clang-format on */

struct request {
	struct arguments filters; /* Without --function. */
	const char **functions;
	size_t function_count;
	const char *output; /* NULL for stdout. */
	size_t format;
	bool gated;
};

static size_t format_of_name(const char *path)
{
	static const char *const short_suffixes[] = {"txt", "json", "md", "htm"};
	for (size_t i = 0; path && format_name(i); i++)
		if (has_suffix(path, strlen(path), format_name(i)) ||
		    has_suffix(path, strlen(path), short_suffixes[i]))
			return i;
	return path ? SIZE_MAX : FORMAT_TEXT;
}

static int choose_format(const struct arguments *arguments, struct request *request)
{
	bool json = option_given(arguments, OPTION_JSON);
	bool markdown = option_given(arguments, OPTION_MARKDOWN);
	request->format = json	     ? FORMAT_JSON
			  : markdown ? FORMAT_MARKDOWN
				     : format_of_name(request->output);
	if (!option_keyword(arguments, OPTION_FORMAT, format_name, &request->format))
		return COMMAND_FAILED;
	if ((json && request->format != FORMAT_JSON) ||
	    (markdown && request->format != FORMAT_MARKDOWN)) {
		fail("two formats were asked for");
		return advise("choose one");
	}
	if (request->format == SIZE_MAX) {
		fail("the name %s suggests no format", request->output);
		return advise("end it with .txt, .json, .md or .html, or add --format");
	}
	if (request->format != FORMAT_HTML || request->output || !isatty(STDOUT_FILENO))
		return 0;
	fail("html is not for a terminal");
	return advise("name the output, as in -o diff.html");
}

static int read_request(const struct arguments *arguments, struct request *request,
			struct diff_view *view)
{
	if (arguments->operand_count < 2) {
		fail("diff needs two recordings");
		return advise("give the old and the new, as in: ticktally diff " TT_DEFAULT_PROFILE
			      ".old " TT_DEFAULT_PROFILE);
	}
	const char *output = option_text(arguments, OPTION_OUTPUT, "-");
	request->output = strcmp(output, "-") == 0 ? NULL : output;
	request->gated = option_given(arguments, OPTION_FAIL_ABOVE);
	for (size_t side = 0; side < 2; side++)
		if (is_same_file(view->paths[side] = arguments->operands[side], request->output)) {
			fail("the output is one of the recordings, %s", view->paths[side]);
			return advise("write to another file");
		}
	if (choose_format(arguments, request) ||
	    !option_row_limit(arguments, OPTION_LIMIT,
			      request->format == FORMAT_JSON ? 0 : DEFAULT_ROWS, &view->limit))
		return COMMAND_FAILED;
	if (!request->gated && option_given(arguments, CHOICE_FUNCTION)) {
		fail("--function only says what --fail-above judges");
		return advise(
			"add a limit, such as --fail-above 5, or filter with --where function=NAME");
	}
	return option_growth(arguments, OPTION_FAIL_ABOVE, &view->percent) ? 0 : COMMAND_FAILED;
}

static int set_functions_apart(const struct arguments *arguments, struct request *request)
{
	struct arguments *filters = &request->filters;
	*filters = (struct arguments){arguments->command,
				      calloc(arguments->given_count + 1, sizeof(*filters->given))};
	request->functions = calloc(arguments->given_count + 1, sizeof(*request->functions));
	if (!filters->given || !request->functions)
		return fail_no_memory();
	for (size_t i = 0; i < arguments->given_count; i++)
		if (arguments->given[i].option == CHOICE_FUNCTION)
			request->functions[request->function_count++] = arguments->given[i].value;
		else
			filters->given[filters->given_count++] = arguments->given[i];
	return 0;
}

PRINTF_LIKE(3) static void add_note(char ***notes, size_t *count, const char *format, ...)
{
	char **longer = for_output(reallocarray(*notes, *count + 2, sizeof(*longer)));
	if (!longer)
		return;
	*notes = longer;
	longer[*count] = FORMATTED_ARGUMENTS(format);
	*count += longer[*count] != NULL;
	longer[*count] = NULL;
}

/* NULL when memory runs out. */
static char **list_notes(const struct diff_view *view)
{
	const struct tt_diff_info *info = tt_diff_info(view->diff);
	char **notes = calloc(1, sizeof(*notes));
	size_t count = 0;
	for (const char *const *warning = info->warnings; *warning; warning++)
		add_note(&notes, &count, "%s", *warning);
	if (info->uniform)
		add_note(
			&notes, &count,
			"All functions changed alike, as with more work or a machine of another speed; `ticktally compare` times both builds in turns.");
	for (size_t side = 0; side < 2; side++) {
		char **own = notes_list_of(view->coverage[side], NOTES_SERIOUS);
		for (char **note = own; note && *note; note++)
			add_note(&notes, &count, "%s: %s", side ? "New" : "Old", *note);
		notes_free(own);
	}
	return notes;
}

static struct tt_error *print(const struct diff_view *view, size_t format, FILE *stream)
{
	static void (*const printers[])(const struct diff_view *, FILE *) = {
		diff_print_text, diff_print_json, diff_print_markdown};
	if (format < COUNT(printers)) {
		printers[format](view, stream);
		return NULL;
	}
	char title[1024];
	snprintf(title, sizeof(title), "%.500s \u2192 %.500s", view->paths[0], view->paths[1]);
	struct tt_export_opts opts = {sizeof(opts), .notes = (const char *const *)view->notes};
	return tt_diff_export(view->diff, title, &opts, stream);
}

static int judge(const struct diff_view *view)
{
	int code = 0;
	for (size_t i = 0; i < view->check_count; i++) {
		if (!view->checks[i].failed)
			continue;
		char *reason = diff_describe_check(view, &view->checks[i]);
		fail("%s", reason ?: "the limit was passed");
		free(reason);
		code = EXIT_ABOVE_LIMIT;
	}
	return code;
}

static int show(const struct request *request, const struct diff_view *view)
{
	progress_clear();
	if (request->output || request->format == FORMAT_JSON || request->format == FORMAT_HTML)
		for (const char *const *text = tt_diff_info(view->diff)->warnings; *text; text++)
			warn_user("%s", *text);
	FILE *stream = request->output ? output_open(request->output, 0666) : stdout;
	if (!stream)
		return COMMAND_FAILED;
	struct tt_error *error = print(view, request->format, stream);
	if (request->output)
		return output_close(stream, request->output, error) ?: judge(view);
	fflush(stdout);
	return error ? fail_with(error) : judge(view);
}

static int compare(const struct request *request, const struct choice *sides,
		   struct diff_view *view)
{
	struct tt_diff *diff = NULL;
	struct tt_error *error = tt_diff_open(sides[0].selection, sides[1].selection, &diff);
	if (error)
		return fail_with(error);
	view->diff = diff;
	for (size_t side = 0; side < 2; side++)
		view->coverage[side] = tt_selection_coverage(sides[side].selection);
	if (request->gated)
		error = tt_diff_check(diff, view->percent / 100, request->functions,
				      request->function_count, &view->checks, &view->check_count);
	view->notes = list_notes(view);
	int code = error ? fail_with(error) : view->notes ? show(request, view) : fail_no_memory();
	notes_free(view->notes);
	free(view->checks);
	tt_diff_close(diff);
	return code;
}

static int run(const struct arguments *arguments)
{
	struct request request = {0};
	struct diff_view view = {0};
	struct choice sides[2] = {0};
	int code = read_request(arguments, &request, &view)
			   ?: set_functions_apart(arguments, &request);
	if (!code)
		code = choice_open_pair(sides, &request.filters, view.paths)
			       ? compare(&request, sides, &view)
			       : COMMAND_FAILED;
	choice_close(&sides[0]);
	choice_close(&sides[1]);
	free(request.filters.given);
	free(request.functions);
	return code;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Show which functions changed between two recordings",
	.operands = "OLD NEW",
	.description =
		"Ranks functions by the change in their own weight. They are matched by name, so the builds may differ, and either file may be perf's. ~ marks a change within sampling error. The filters apply to both recordings.\n"
		"The exit code is 0, 1 if the --fail-above limit is passed, and 2 on an error. Sampling error does not cover a machine whose speed varies, so leave room for that in the limit.",
	.examples =
		"ticktally diff old.tally new.tally\n"
		"ticktally diff old.tally new.tally -o diff.html\n"
		"ticktally diff old.tally new.tally --fail-above 10 --function parse --markdown",
	.options = options,
	.option_count = COUNT(options),
	.max_operands = 2,
	.failure_code = EXIT_ERROR,
	.run = run,
};
