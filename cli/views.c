#include "views.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "quantity.h"

void view_print_heading(const struct view *view)
{
	const struct tt_coverage *coverage = view->coverage;
	bool is_time = strcmp(coverage->unit, "ns") == 0;
	char *text;
	if (asprintf(&text, "%s sample%s: %s %s%s in %s",
		     format_count(coverage->event_samples).text, plural(coverage->event_samples),
		     format_weight(coverage->event_weight, coverage->unit).text,
		     is_time ? "of " : "", coverage->event,
		     format_duration(coverage->duration).text) >= 0) {
		print_wrapped(&view->terminal, text, 0);
		free(text);
	}
	if (*coverage->filters &&
	    asprintf(&text, "Only %s: %s sample%s, %s (%s of all). Shares are of these.",
		     coverage->filters, format_count(coverage->samples).text,
		     plural(coverage->samples),
		     format_weight(coverage->weight, coverage->unit).text,
		     format_share(coverage->weight, coverage->event_weight).text) >= 0) {
		print_wrapped(&view->terminal, text, 0);
		free(text);
	}
}

void view_print_share(const struct view *view, uint64_t weight)
{
	uint64_t whole = view->coverage->weight;
	struct quantity share = weight ? format_share(weight, whole) : (struct quantity){"-"};
	enum style style = STYLE_PLAIN;
	if (!weight)
		style = STYLE_DIM;
	else if (weight >= whole / 5)
		style = STYLE_HOT;
	else if (weight >= whole / 20)
		style = STYLE_WARM;
	print_spaces(view->terminal.stream, SHARE_WIDTH - strlen(share.text));
	print_styled(&view->terminal, style, share.text);
}

void view_print_remark(const struct view *view, const char *format, ...)
{
	char text[256];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	set_style(&view->terminal, STYLE_DIM);
	print_wrapped(&view->terminal, text, 0);
	set_style(&view->terminal, STYLE_PLAIN);
}

void view_explain_no_samples(const struct view *view)
{
	char text[192];
	snprintf(
		text, sizeof(text),
		"There are no samples. One is taken every %s%s; a longer run or a higher rate gives some.",
		format_weight(view->coverage->period, view->coverage->unit).text,
		strcmp(view->coverage->unit, "ns") == 0 ? " that a thread runs" : " events");
	print_wrapped(&view->terminal, text, 0);
}
