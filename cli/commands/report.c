#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "parse/values.h"
#include "print/failure.h"
#include "print/notes.h"
#include "print/progress.h"
#include "print/quantity.h"
#include "print/shell.h"
#include "run/choice.h"
#include "run/output_file.h"
#include "views/views.h"

enum {
	OPTION_TREE = CHOICE_OPTION_COUNT,
	OPTION_CALLERS,
	OPTION_BY,
	OPTION_SORT,
	OPTION_LIMIT,
	OPTION_THRESHOLD,
	OPTION_EXPAND,
	OPTION_JSON,
};

enum {
	DEFAULT_PLACES = 8,
	DEFAULT_THRESHOLD_PERCENT = 1,
};

static const char *sort_order(size_t index)
{
	static const char *const orders[] = {"self", "total", NULL};
	return orders[index];
}

/* clang-format off */
static const struct command_option options[] = {
	CHOICE_OPTIONS,
	[OPTION_TREE] = {0, "tree", NULL, "Show the call tree, from the outermost callers down"},
	[OPTION_CALLERS] = {0, "callers", "FUNCTION", "Show who calls FUNCTION, or each hot function", true},
	[OPTION_BY] = {0, "by", "KEY", "A row for each function, symbol (with what is inlined into it, as in perf), thread, process, program, module, line, cpu, mode, region, label:KEY, or attached value such as mapping. rank and host compare each function across those", .keyword = tt_key_name},
	[OPTION_SORT] = {'s', "sort", "self|total", "The order of a table's rows (default: self)", .keyword = sort_order},
	[OPTION_LIMIT] = {'n', "limit", "ROWS", "Show this many rows; 0 is all (default: 25 in a text table)"},
	[OPTION_THRESHOLD] = {0, "threshold", "PCT", "Hide a tree's lighter branches (default: 1, or 0 in JSON)"},
	[OPTION_EXPAND] = {0, "expand", NULL, "Do not fold a tree's recursion and long chains"},
	[OPTION_JSON] = {0, "json", NULL, "Write JSON, with nothing folded or hidden by default"},
};
/* clang-format on */

struct request {
	const char *path;
	bool json, is_tree;
	size_t limit;
	struct tt_table_opts table;
	struct tt_tree_opts tree;
	struct tt_spread_opts spread; /* Its key is NULL for other views. */
};

/* Tells `--callers FILE` from `--callers FUNCTION`, though a program may be named like both. */
static bool names_a_profile(const char *word)
{
	size_t length = strlen(word);
	if (has_suffix(word, length, "tally") || has_suffix(word, length, "tally.old"))
		return true;
	struct stat status;
	if (stat(word, &status) != 0)
		return false;
	if (has_suffix(word, length, "data") || has_suffix(word, length, "data.old"))
		return true;
	if (!S_ISREG(status.st_mode))
		return S_ISFIFO(status.st_mode);
	struct tt_profile *profile = NULL;
	struct tt_error *error = tt_profile_open(word, NULL, &profile);
	bool opened = !error;
	tt_error_free(error);
	tt_profile_close(profile);
	return opened;
}

static bool options_agree(const struct arguments *arguments)
{
	static const size_t rivals[][2] = {
		{OPTION_TREE, OPTION_CALLERS}, {OPTION_TREE, OPTION_BY},
		{OPTION_CALLERS, OPTION_BY},   {OPTION_TREE, OPTION_SORT},
		{OPTION_CALLERS, OPTION_SORT},
	};
	for (size_t i = 0; i < COUNT(rivals); i++)
		if (option_given(arguments, rivals[i][0]) &&
		    option_given(arguments, rivals[i][1])) {
			fail("--%s and --%s belong to different views", options[rivals[i][0]].name,
			     options[rivals[i][1]].name);
			advise("give one of them");
			return false;
		}
	if (option_given(arguments, OPTION_TREE) || option_given(arguments, OPTION_CALLERS))
		return true;
	for (size_t option = OPTION_THRESHOLD; option <= OPTION_EXPAND; option++)
		if (option_given(arguments, option)) {
			fail("--%s applies to trees", options[option].name);
			advise("add --tree or --callers; for a table's length, use --limit");
			return false;
		}
	return true;
}

static bool read_request(const struct arguments *arguments, struct request *request)
{
	const struct given_option *callers = option_given(arguments, OPTION_CALLERS);
	bool json = option_given(arguments, OPTION_JSON);
	bool is_tree = callers || option_given(arguments, OPTION_TREE);
	double threshold = json ? 0 : DEFAULT_THRESHOLD_PERCENT;
	size_t order = 0, limit;
	if (!option_row_limit(arguments, OPTION_LIMIT, json || is_tree ? 0 : DEFAULT_ROWS,
			      &limit) ||
	    !options_agree(arguments) || !option_percent(arguments, OPTION_THRESHOLD, &threshold) ||
	    !option_keyword(arguments, OPTION_SORT, sort_order, &order))
		return false;
	*request = (struct request){
		.path = profile_operand(arguments),
		.json = json,
		.is_tree = is_tree,
		.limit = limit,
		.table = {.size = sizeof(request->table),
			  .key = option_text(arguments, OPTION_BY, NULL),
			  .by_total = order},
		.tree = {.size = sizeof(request->tree),
			 .function = option_text(arguments, OPTION_CALLERS, NULL),
			 .threshold = threshold / 100,
			 .callers = callers,
			 .fold_recursion = !json && !option_given(arguments, OPTION_EXPAND)},
	};
	static const char *const places[] = {"rank", "host"};
	for (size_t i = 0; request->table.key && i < COUNT(places); i++)
		if (is_keyword(request->table.key, places[i]))
			request->spread =
				(struct tt_spread_opts){sizeof(request->spread), places[i], order};
	if (callers && callers->detached && !arguments->operand_count &&
	    names_a_profile(callers->value)) {
		request->path = callers->value;
		request->tree.function = NULL;
	}
	return true;
}

/* A tree or a table. A table of ranks or hosts comes with a spread. */
struct result {
	struct tt_table *table;
	struct tt_tree *tree;
	struct tt_spread_table *spread;
};

static void print_title(const struct view *view, const struct tt_profile *profile, const char *path)
{
	char *command = shell_command_of(tt_profile_info(profile));
	const struct terminal *terminal = &view->terminal;
	set_style(terminal, STYLE_BOLD);
	size_t room = terminal->width - print_fitted(terminal, path, terminal->width);
	set_style(terminal, STYLE_PLAIN);
	const char *subject = view->coverage->system_wide ? "the whole system" : command;
	if (subject && room > strlen(": ...")) {
		fputs(": ", terminal->stream);
		print_fitted(terminal, subject, room - strlen(": "));
	}
	free(command);
	fputc('\n', terminal->stream);
}

static void print_table(const struct view *view, const struct tt_table *table)
{
	table_print(view, table, tt_table_has_totals(table));
	size_t count = tt_table_count(table);
	if (count <= view->limit)
		return;
	uint64_t rest = 0;
	for (size_t i = view->limit; i < count; i++)
		rest += tt_table_row(table, i)->self;
	size_t more = count - view->limit;
	view_print_remark(view, "%s more %s, with %s of the weight; --limit 0 shows all.",
			  format_count(more).text,
			  more == 1 ? tt_table_key(table) : tt_table_subject(table),
			  format_share(rest, view->coverage->weight).text);
}

static void print_tree(const struct view *view, const struct tt_tree *tree,
		       const struct tt_tree_opts *opts)
{
	size_t more =
		tree_print(view, tree, (struct tree_style){opts->callers, !opts->fold_recursion});
	if (more)
		view_print_remark(view, "%s more row%s; --limit 0 shows all.",
				  format_count(more).text, plural(more));
	if (tt_tree_is_pruned(tree))
		view_print_remark(view,
				  "Branches under %g%%%s are hidden; --threshold 0 shows all.",
				  100 * opts->threshold, opts->function ? " of the function" : "");
}

static void print_report(const struct request *request, const struct choice *choice,
			 const struct result *result)
{
	struct view view = {terminal_of(stdout), tt_selection_coverage(choice->selection),
			    request->limit};
	print_title(&view, choice->profile, request->path);
	view_print_heading(&view);
	putchar('\n');
	if (!view.coverage->samples) {
		view_explain_no_samples(&view);
	} else {
		if (result->spread) {
			spread_print(&view, result->spread, &request->spread);
			view.limit = view.limit == DEFAULT_ROWS ? DEFAULT_PLACES : view.limit;
		}
		if (result->tree)
			print_tree(&view, result->tree, &request->tree);
		else
			print_table(&view, result->table);
		if (result->table && !request->table.key &&
		    tt_profile_info(choice->profile)->imported)
			view_print_remark(
				&view,
				"As in perf, inlined calls have no rows; --by function shows them.");
		putchar('\n');
	}
	notes_print_stacks(&view.terminal, view.coverage);
	notes_print(&view.terminal, view.coverage, NOTES_ALL);
}

static void write_json(const struct request *request, const struct tt_coverage *coverage,
		       const struct result *result)
{
	struct json json = {.stream = stdout};
	json_begin_object(&json, NULL);
	json_string(&json, "event", coverage->event);
	json_begin_array(&json, "events");
	for (size_t i = 0; coverage->event_names && i <= coverage->other_events; i++)
		json_string(&json, NULL, coverage->event_names[i]);
	json_end_array(&json);
	json_string(&json, "unit", coverage->unit);
	json_unsigned(&json, "samples", coverage->samples);
	json_unsigned(&json, "weight", coverage->weight);
	json_unsigned(&json, "duration", coverage->duration);
	json_string(&json, "filters", *coverage->filters ? coverage->filters : NULL);
	notes_write_json(&json, coverage);
	if (result->spread)
		spread_write_json(&json, result->spread, &request->spread, request->limit);
	if (result->tree)
		tree_write_json(&json, result->tree, request->tree.callers, request->limit);
	else
		table_write_json(&json, result->table, request->limit);
	json_end_object(&json);
}

static int report(const struct request *request, const struct choice *choice)
{
	struct result result = {0};
	struct tt_error *error =
		request->is_tree ? tt_tree_open(choice->selection, &request->tree, &result.tree)
				 : tt_table_open(choice->selection, &request->table, &result.table);
	if (!error && request->spread.key)
		error = tt_spread_open(choice->selection, &request->spread, &result.spread);
	progress_clear();
	if (error)
		fail_with(error);
	else if (request->json)
		write_json(request, tt_selection_coverage(choice->selection), &result);
	else
		print_report(request, choice, &result);
	tt_table_close(result.table);
	tt_tree_close(result.tree);
	tt_spread_close(result.spread);
	return error ? COMMAND_FAILED : 0;
}

static int run(const struct arguments *arguments)
{
	struct request request;
	if (!read_request(arguments, &request))
		return COMMAND_FAILED;
	struct choice choice;
	int code = choice_open(&choice, arguments, request.path) ? report(&request, &choice)
								 : COMMAND_FAILED;
	choice_close(&choice);
	return code;
}

const struct command report_command = {
	.name = "report",
	.summary = "Show where the time went, by function or as a call tree",
	.operands = "[FILE]",
	.description =
		"Reads " TT_DEFAULT_PROFILE " unless FILE is given. A function's self weight "
		"is spent in its own code; its total includes what it calls.\n\n"
		"A NAME may leave out the scope and parameters, or be a part of a name or "
		"a glob. A filter given twice keeps the samples that pass either.",
	.examples = "ticktally report --tree --thread worker\n"
		    "ticktally report --callers malloc\n"
		    "ticktally report --by line --function parse --time 2s-5s",
	.options = options,
	.option_count = COUNT(options),
	.max_operands = 1,
	.failure_code = EXIT_ERROR,
	.run = run,
};
