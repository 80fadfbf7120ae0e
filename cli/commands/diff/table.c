/* A difference for people: the same table and remarks on a terminal and in Markdown. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "commands/diff/diff.h"
#include "print/failure.h"
#include "print/formatted.h"
#include "print/markdown.h"
#include "print/terminal.h"

enum {
	CHANGE,
	PERCENT,
	OLD,
	NEW,
	WITH_CALLEES,
	FIGURES
};

enum {
	WIDEST_MODULE = 20,
	NARROWEST_NAME = 16,
	LONGEST_PADDED_NAME = 60,
};

struct figures {
	struct quantity cells[FIGURES];
};

static const struct figures headings = {{{"Change"}, {"%"}, {"Old"}, {"New"}, {"Inclusive"}}};

struct page {
	const struct diff_view *view;
	struct terminal terminal;
	bool markdown;
	const char *unit;
	size_t shown, hidden; /* Of the rows that have self weight, which come first. */
};

struct quantity format_growth(double fraction)
{
	struct quantity result = {"any amount"};
	if (isfinite(fraction))
		snprintf(result.text, sizeof(result.text),
			 fraction < 9.9995 ? "%+.1f%%" : "%+.0f%%", 100 * fraction);
	return result;
}

static struct quantity format_difference(const struct tt_change *change, const char *unit)
{
	struct quantity result = {"0"};
	bool grew = change->after > change->before;
	uint64_t size = grew ? change->after - change->before : change->before - change->after;
	if (size)
		snprintf(result.text, sizeof(result.text), "%s%c%.28s",
			 change->significant ? "" : "~", grew ? '+' : '-',
			 format_weight(size, unit).text);
	return result;
}

static struct figures figures_of(const struct page *page, const struct tt_diff_row *row)
{
	const struct tt_change *self = &row->self;
	struct figures figures = {{format_difference(self, page->unit),
				   {"-"},
				   {"0"},
				   {"0"},
				   format_difference(&row->total, page->unit)}};
	if (!row->total.before || !row->total.after)
		figures.cells[PERCENT] =
			row->total.after ? (struct quantity){"new"} : (struct quantity){"gone"};
	else if (self->before)
		figures.cells[PERCENT] = format_growth(self->relative.estimate);
	if (self->before)
		figures.cells[OLD] = format_weight(self->before, page->unit);
	if (self->after)
		figures.cells[NEW] = format_weight(self->after, page->unit);
	return figures;
}

char *diff_describe_check(const struct diff_view *view, const struct tt_diff_check *check)
{
	const struct tt_change *change = &check->change;
	const char *unit = view->coverage[1]->unit;
	char verdict[192];
	if (check->failed)
		snprintf(verdict, sizeof(verdict), "at least %s beyond sampling error, above",
			 format_growth(change->relative.low).text);
	else if (100 * change->relative.estimate > view->percent)
		snprintf(verdict, sizeof(verdict),
			 "there are too few samples to show that it is above");
	else
		snprintf(verdict, sizeof(verdict), "within");
	char *text;
	int length = asprintf(&text, "%s%s went from %s to %s: %s the limit of +%g%%",
			      check->row ? check->row->name : "the total",
			      !check->row   ? ""
			      : check->self ? ", in its own code,"
					    : ", with its callees,",
			      format_weight(change->before, unit).text,
			      format_weight(change->after, unit).text, verdict, view->percent);
	return for_output(length < 0 ? NULL : text);
}

PRINTF_LIKE(2) static void remark(const struct page *page, const char *format, ...)
{
	char *text = FORMATTED_ARGUMENTS(format);
	if (page->markdown) {
		fputs("- ", page->terminal.stream);
		print_markdown(page->terminal.stream, text ?: "");
		fputc('\n', page->terminal.stream);
	} else {
		print_wrapped(&page->terminal, text ?: "", 0);
	}
	free(text);
}

static void print_heading(const struct page *page)
{
	const struct diff_view *view = page->view;
	const struct tt_change *total = &tt_diff_info(view->diff)->total;
	for (size_t side = 0; side < 2; side++) {
		const struct tt_coverage *coverage = view->coverage[side];
		remark(page, "%s: %s, %s of %s in %s sample%s%s%s", side ? "New" : "Old",
		       view->paths[side], format_weight(coverage->weight, page->unit).text,
		       coverage->event, format_count(coverage->samples).text,
		       plural(coverage->samples), *coverage->filters ? "; " : "",
		       coverage->filters);
	}
	if (total->before && total->after)
		remark(page, "Total: %s, %s (%s to %s)%s",
		       format_difference(total, page->unit).text,
		       format_growth(total->relative.estimate).text,
		       format_growth(total->relative.low).text,
		       format_growth(total->relative.high).text,
		       total->significant ? "" : ", within sampling error");
	fputc('\n', page->terminal.stream);
}

struct layout {
	size_t figures[FIGURES], name, module;
};

static struct layout lay_out(const struct page *page)
{
	struct layout layout = {.name = strlen("Function"), .module = strlen("Module")};
	for (size_t i = 0; i <= page->shown; i++) {
		const struct tt_diff_row *row = i ? tt_diff_row(page->view->diff, i - 1) : NULL;
		struct figures figures = row ? figures_of(page, row) : headings;
		for (size_t column = 0; column < FIGURES; column++)
			if (layout.figures[column] < strlen(figures.cells[column].text))
				layout.figures[column] = strlen(figures.cells[column].text);
		if (row && layout.name < text_width(row->name))
			layout.name = text_width(row->name);
		if (row && layout.module < text_width(row->module))
			layout.module = text_width(row->module);
	}
	if (page->terminal.width == UNLIMITED_WIDTH)
		return layout;
	size_t used = 2, width = page->terminal.width;
	for (size_t column = 0; column < FIGURES; column++)
		used += layout.figures[column] + 2;
	if (layout.module > WIDEST_MODULE)
		layout.module = WIDEST_MODULE;
	if (used + layout.module + NARROWEST_NAME > width)
		layout.module = 0;
	size_t room = used + NARROWEST_NAME > width ? NARROWEST_NAME : width - used - layout.module;
	if (layout.name > room)
		layout.name = room;
	return layout;
}

static void print_line(const struct page *page, const struct layout *layout, enum style style,
		       struct figures figures, const char *name, const char *module)
{
	const struct terminal *terminal = &page->terminal;
	set_style(terminal, style);
	for (size_t column = 0; column < FIGURES; column++)
		fprintf(terminal->stream, "%*s  ", (int)layout->figures[column],
			figures.cells[column].text);
	size_t used = print_fitted(terminal, name, layout->name);
	size_t padded = layout->name < LONGEST_PADDED_NAME ? layout->name : LONGEST_PADDED_NAME;
	if (layout->module) {
		print_spaces(terminal->stream, 2 + (used < padded ? padded - used : 0));
		print_fitted(terminal, module, layout->module);
	}
	set_style(terminal, STYLE_PLAIN);
	fputc('\n', terminal->stream);
}

static void print_markdown_line(FILE *stream, bool stressed, struct figures figures,
				const char *name, const char *module)
{
	const char *names[] = {name, module};
	for (size_t column = 0; column < FIGURES + 2; column++) {
		const char *stress = stressed && column == CHANGE ? "**" : "";
		fprintf(stream, "| %s", stress);
		print_markdown(stream, column < FIGURES ? figures.cells[column].text
							: names[column - FIGURES]);
		fprintf(stream, "%s ", stress);
	}
	fputs("|\n", stream);
}

static void print_table(const struct page *page)
{
	FILE *stream = page->terminal.stream;
	struct layout layout = lay_out(page);
	if (page->markdown) {
		print_markdown_line(stream, false, headings, "Function", "Module");
		fputs("| ---: | ---: | ---: | ---: | ---: | --- | --- |\n", stream);
	} else {
		print_line(page, &layout, STYLE_BOLD, headings, "Function", "Module");
	}
	for (size_t i = 0; i < page->shown; i++) {
		const struct tt_diff_row *row = tt_diff_row(page->view->diff, i);
		enum style style = !row->self.significant		? STYLE_DIM
				   : row->self.after > row->self.before ? STYLE_HOT
									: STYLE_ACCENT;
		if (page->markdown)
			print_markdown_line(stream, row->self.significant, figures_of(page, row),
					    row->name, row->module);
		else
			print_line(page, &layout, style, figures_of(page, row), row->name,
				   row->module);
	}
	fputc('\n', stream);
}

static void print_remarks(const struct page *page)
{
	const struct diff_view *view = page->view;
	size_t significant = tt_diff_info(view->diff)->significant_count;
	remark(page, "~ marks a change within sampling error. %s function%s changed beyond it.",
	       significant ? format_count(significant).text : "No", significant > 1 ? "s" : "");
	if (page->hidden)
		remark(page, "%s more function%s; --limit 0 shows all.",
		       format_count(page->hidden).text, plural(page->hidden));
	for (size_t i = 0; i < page->shown; i++)
		if (tt_diff_row(view->diff, i)->holds_callees)
			remark(page,
			       "The row of %s includes callees that one build seems to have inlined; build with -g to see them.",
			       tt_diff_row(view->diff, i)->name);
	for (char **note = view->notes; *note; note++)
		remark(page, "%s", *note);
	for (size_t i = 0; i < view->check_count; i++) {
		/* On a terminal, a failure is told on standard error. */
		bool failed = view->checks[i].failed;
		char *text = diff_describe_check(view, &view->checks[i]);
		if (text && (page->markdown || !failed))
			remark(page, "%s: %s.", failed ? "Failed" : "Passed", text);
		free(text);
	}
}

static void print_page(const struct diff_view *view, FILE *stream, bool markdown)
{
	struct page page = {view, terminal_of(stream), markdown, view->coverage[1]->unit};
	const struct tt_diff_row *row;
	for (size_t i = 0; (row = tt_diff_row(view->diff, i)); i++)
		if (row->self.before || row->self.after)
			++*(page.shown < view->limit ? &page.shown : &page.hidden);
	print_heading(&page);
	if (page.shown)
		print_table(&page);
	print_remarks(&page);
}

void diff_print_text(const struct diff_view *view, FILE *stream)
{
	print_page(view, stream, false);
}

void diff_print_markdown(const struct diff_view *view, FILE *stream)
{
	print_page(view, stream, true);
}
