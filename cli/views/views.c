#include "views/views.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "parse/values.h"
#include "print/formatted.h"
#include "print/quantity.h"

bool option_row_limit(const struct arguments *arguments, size_t option, size_t usual, size_t *rows)
{
	uint64_t limit = usual;
	if (is_keyword(option_text(arguments, option, ""), "all"))
		limit = 0;
	else if (!option_number(arguments, option, 0, UINT32_MAX, &limit))
		return false;
	*rows = limit ? (size_t)limit : SIZE_MAX;
	return true;
}

void view_print_line(const struct view *view, const char *format, ...)
{
	char *text = FORMATTED_ARGUMENTS(format);
	print_wrapped(&view->terminal, text ?: "", 0);
	free(text);
}

static void print_split(const struct view *view)
{
	const struct tt_coverage *coverage = view->coverage;
	uint64_t whole = coverage->weight;
	/* Time in the kernel can be known from the clock where it cannot be sampled. */
	bool one_mode = (coverage->user_only && !coverage->kernel_weight) || coverage->kernel_only;
	char modes[96];
	if (one_mode)
		snprintf(modes, sizeof(modes), "%s mode was not sampled",
			 coverage->user_only ? "kernel" : "user");
	else
		snprintf(modes, sizeof(modes), "%s in user mode, %s in the kernel",
			 format_share(coverage->user_weight, whole).text,
			 format_share(coverage->kernel_weight, whole).text);
	if (coverage->wall_clock)
		view_print_line(view, "%s running (%s), %s waiting. Each thread's time counts.",
				format_share(whole - coverage->waiting_weight, whole).text, modes,
				format_share(coverage->waiting_weight, whole).text);
	else if (one_mode)
		view_print_line(view, "%s mode only; %s.", coverage->user_only ? "User" : "Kernel",
				modes);
	else if (coverage->idle_weight)
		view_print_line(view, "%s, %s idle.", modes,
				format_share(coverage->idle_weight, whole).text);
	else
		view_print_line(view, "%s.", modes);
}

void view_print_heading(const struct view *view)
{
	const struct tt_coverage *coverage = view->coverage;
	bool is_time = strcmp(coverage->unit, "ns") == 0;
	view_print_line(view, "%s sample%s: %s %s%s in %s",
			format_count(coverage->event_samples).text, plural(coverage->event_samples),
			format_weight(coverage->event_weight, coverage->unit).text,
			is_time ? "of " : "", coverage->event,
			format_duration(coverage->duration).text);
	if (*coverage->filters)
		view_print_line(view, "Only %s: %s sample%s, %s (%s of all). Shares are of these.",
				coverage->filters, format_count(coverage->samples).text,
				plural(coverage->samples),
				format_weight(coverage->weight, coverage->unit).text,
				format_share(coverage->weight, coverage->event_weight).text);
	if (coverage->weight)
		print_split(view);
}

void view_print_share(const struct view *view, uint64_t weight)
{
	uint64_t whole = view->coverage->weight;
	struct quantity share = weight ? format_share(weight, whole) : (struct quantity){"-"};
	print_spaces(view->terminal.stream, SHARE_WIDTH - strlen(share.text));
	print_styled(&view->terminal, share_style(weight, whole), share.text);
}

void view_print_remark(const struct view *view, const char *format, ...)
{
	char *text = FORMATTED_ARGUMENTS(format);
	set_style(&view->terminal, STYLE_DIM);
	print_wrapped(&view->terminal, text ?: "", 0);
	set_style(&view->terminal, STYLE_PLAIN);
	free(text);
}

void view_explain_no_samples(const struct view *view)
{
	const struct tt_coverage *coverage = view->coverage;
	if (strcmp(coverage->unit, "ns") == 0)
		view_print_line(
			view,
			"There are no samples. One is taken every %s%s; a longer run or a higher rate gives some.",
			format_duration(coverage->period).text,
			coverage->wall_clock ? "" : " that a thread runs");
	else if (coverage->period == 1)
		view_print_line(view, "There are no samples: the event did not occur%s.",
				coverage->user_only	? " in user mode"
				: coverage->kernel_only ? " in the kernel"
							: "");
	else
		view_print_line(
			view,
			"There are no samples: the event was too rare. `record -c 1` samples each occurrence.");
}
