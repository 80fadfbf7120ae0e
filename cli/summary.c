#include "summary.h"

#include <string.h>

#include "command.h"
#include "failure.h"
#include "notes.h"
#include "progress.h"
#include "shell.h"
#include "views.h"

enum {
	HOTTEST_SHOWN = 5
};

/* Never wrapped or shortened, so that it can be copied. */
static void print_next_step(const struct terminal *terminal, const char *path)
{
	fputs("Next: ", terminal->stream);
	set_style(terminal, STYLE_ACCENT);
	fputs("ticktally report", terminal->stream);
	if (strcmp(path, TT_DEFAULT_PROFILE) != 0) {
		fputs(*path == '-' ? " ./" : " ", terminal->stream);
		print_shell_word(terminal->stream, path);
	}
	set_style(terminal, STYLE_PLAIN);
	fputc('\n', terminal->stream);
}

static void print_summary(const struct view *view, const struct tt_table *table, const char *path)
{
	const struct terminal *terminal = &view->terminal;
	fputc('\n', terminal->stream);
	set_style(terminal, STYLE_BOLD);
	size_t used = print_fitted(terminal, "ticktally: wrote ", terminal->width);
	print_fitted(terminal, path, terminal->width - used);
	set_style(terminal, STYLE_PLAIN);
	fputc('\n', terminal->stream);
	view_print_heading(view);
	if (view->coverage->samples) {
		fputc('\n', terminal->stream);
		table_print(view, table, false);
		fputc('\n', terminal->stream);
	} else {
		view_explain_no_samples(view);
	}
	notes_print_stacks(terminal, view->coverage);
	notes_print(terminal, view->coverage, NOTES_BRIEF);
	if (view->coverage->samples) {
		print_next_step(terminal, path);
		view_print_remark(view,
				  "      (add --tree, --callers or --by line for other views)");
	}
}

void summary_print(FILE *stream, const struct tt_profile *profile, const char *path)
{
	struct tt_selection *selection = NULL;
	struct tt_table *table = NULL;
	struct tt_table_opts opts = {.size = sizeof(opts), .self_only = true};
	struct tt_error *error = tt_selection_open(profile, NULL, &selection);
	if (!error)
		error = tt_table_open(selection, &opts, &table);
	progress_clear();
	if (error) {
		warn_user("cannot summarise %s: %s", path, tt_error_cause(error));
	} else {
		struct view view = {terminal_of(stream), tt_selection_coverage(selection),
				    HOTTEST_SHOWN};
		print_summary(&view, table, path);
	}
	tt_error_free(error);
	tt_table_close(table);
	tt_selection_close(selection);
}
