#include "commands/record/summary.h"

#include <string.h>

#include "command.h"
#include "print/failure.h"
#include "print/notes.h"
#include "print/progress.h"
#include "print/shell.h"
#include "views/views.h"

#define MERGE "ticktally merge -o " TT_DEFAULT_PROFILE " "

enum {
	HOTTEST_SHOWN = 5
};

/* Never wrapped or shortened, so that it can be copied. */
static void print_step(const struct terminal *terminal, const char *label, const char *command,
		       const char *path)
{
	fputs(label, terminal->stream);
	set_style(terminal, STYLE_ACCENT);
	fputs(command, terminal->stream);
	if (strcmp(path, TT_DEFAULT_PROFILE) != 0) {
		fputs(*path == '-' ? " ./" : " ", terminal->stream);
		print_shell_word(terminal->stream, path);
	}
	set_style(terminal, STYLE_PLAIN);
	fputc('\n', terminal->stream);
}

static void print_title(const struct terminal *terminal, const char *path)
{
	fputc('\n', terminal->stream);
	set_style(terminal, STYLE_BOLD);
	size_t used = print_fitted(terminal, "ticktally: wrote ", terminal->width);
	print_fitted(terminal, path, terminal->width - used);
	set_style(terminal, STYLE_PLAIN);
	fputc('\n', terminal->stream);
}

static struct tt_error *print_hottest(const struct view *view, const struct tt_selection *selection,
				      const char *key)
{
	struct tt_table *table;
	struct tt_table_opts opts = {.size = sizeof(opts), .key = key, .self_only = true};
	struct tt_error *error = tt_table_open(selection, &opts, &table);
	if (error)
		return error;
	table_print(view, table, false);
	fputc('\n', view->terminal.stream);
	tt_table_close(table);
	return NULL;
}

static struct tt_error *print_event(struct view view, const struct tt_selection *selection)
{
	view.coverage = tt_selection_coverage(selection);
	view_print_heading(&view);
	if (!view.coverage->samples) {
		view_explain_no_samples(&view);
		fputs(view.coverage->other_events ? "\n" : "", view.terminal.stream);
		return NULL;
	}
	fputc('\n', view.terminal.stream);
	struct tt_error *error =
		view.coverage->system_wide ? print_hottest(&view, selection, "process") : NULL;
	return error ? error : print_hottest(&view, selection, "function");
}

static void print_ending(const struct view *view, const char *path)
{
	const struct tt_coverage *coverage = view->coverage;
	notes_print_stacks(&view->terminal, coverage);
	notes_print(&view->terminal, coverage, NOTES_BRIEF);
	if (!coverage->all_samples)
		return;
	if (tt_launcher_rank() == 0) {
		view_print_remark(view, "This is rank 0; the others write their files silently.");
		print_step(&view->terminal, "Next: ",
			   strcmp(path, "profile.0.tally") == 0 ? MERGE TT_DEFAULT_RANK_PROFILES
								: MERGE "FILE...",
			   TT_DEFAULT_PROFILE);
		print_step(&view->terminal, "Then: ", "ticktally report --by rank",
			   TT_DEFAULT_PROFILE);
		return;
	}
	print_step(&view->terminal, "Next: ", "ticktally report", path);
	view_print_remark(view, "      (add %s--tree, --callers or --by %s for other views)",
			  coverage->other_events ? "--event NAME, " : "",
			  coverage->system_wide ? "process" : "line");
	print_step(&view->terminal,
		   "Flame graph: ", "ticktally export --format html -o profile.html", path);
}

void summary_print(FILE *stream, const struct tt_profile *profile, const char *path)
{
	const struct tt_profile_info *info = tt_profile_info(profile);
	struct view view = {terminal_of(stream), NULL, HOTTEST_SHOWN};
	progress_clear();
	print_title(&view.terminal, path);
	/* The notes are on the first event that has samples. */
	struct tt_selection *noted = NULL;
	struct tt_error *error = NULL;
	for (size_t i = 0; !error && i < info->event_count; i++) {
		struct tt_selection_opts opts = {sizeof(opts), info->events[i].name};
		struct tt_selection *selection = NULL;
		error = tt_selection_open(profile, &opts, &selection)
				?: print_event(view, selection);
		if (noted && tt_selection_coverage(noted)->samples) {
			tt_selection_close(selection);
		} else {
			tt_selection_close(noted);
			noted = selection;
		}
	}
	if (error) {
		warn_user("cannot summarise %s: %s", path, tt_error_cause(error));
	} else if (noted) {
		view.coverage = tt_selection_coverage(noted);
		print_ending(&view, path);
	}
	tt_error_free(error);
	tt_selection_close(noted);
}
