/* A comparison for people: the same tables and remarks on a terminal and in Markdown. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "commands/compare/compare.h"
#include "print/failure.h"
#include "print/formatted.h"
#include "print/markdown.h"
#include "print/terminal.h"

enum column {
	NAME,
	BASELINE,
	OTHER,
	CHANGE,
	INTERVAL,
	COLUMNS
};

struct row {
	const char *name;
	char cells[COLUMNS][72];
	enum style style;
};

struct page {
	const struct tt_comparison *comparison;
	const struct tt_comparison_info *info;
	struct terminal terminal;
	bool markdown;
};

static struct quantity format_value(double value, const char *unit)
{
	struct quantity result = {"-"};
	if (isnan(value))
		return result;
	if (strcmp(unit, "ns") == 0)
		return format_duration((uint64_t)round(value));
	if (strcmp(unit, "bytes") == 0)
		return format_bytes((uint64_t)round(value));
	struct quantity number = format_count((uint64_t)round(value));
	if (value < 99.5)
		snprintf(number.text, sizeof(number.text), "%.3g", value);
	int length = snprintf(result.text, sizeof(result.text), "%s %s", number.text, unit);
	return *unit && length < (int)sizeof(result.text) ? result : number;
}

static struct quantity format_amount(double amount, const char *unit)
{
	struct quantity result = {"0"};
	if (amount != 0)
		snprintf(result.text, sizeof(result.text), "%c%.30s", amount < 0 ? '-' : '+',
			 format_value(fabs(amount), unit).text);
	return result;
}

/* With as many decimals as keep a small change from reading as none. */
static struct quantity format_percent(double share)
{
	struct quantity result = {"0%"};
	double size = fabs(100 * share);
	int decimals = size < 99.95;
	while (decimals < 9 && size * pow(10, decimals) < 0.95)
		decimals++;
	if (share != 0)
		snprintf(result.text, sizeof(result.text), "%+.*f%%", decimals, 100 * share);
	return result;
}

struct change_texts format_change(const struct tt_comparison *comparison, size_t command,
				  size_t metric)
{
	const struct tt_difference *difference =
		&tt_comparison_finding(comparison, command, metric)->difference;
	const char *unit = tt_comparison_info(comparison)->metrics[metric].unit;
	struct tt_interval share = difference->relative;
	struct tt_interval amount = difference->absolute;
	if (tt_comparison_finding(comparison, 0, metric)->summary.least > 0 &&
	    tt_comparison_finding(comparison, command, metric)->summary.least > 0)
		return (struct change_texts){format_percent(share.estimate),
					     format_percent(share.low), format_percent(share.high)};
	return (struct change_texts){format_amount(amount.estimate, unit),
				     format_amount(amount.low, unit),
				     format_amount(amount.high, unit)};
}

static void set_cell(struct row *row, enum column column, const char *text)
{
	snprintf(row->cells[column], sizeof(row->cells[column]), "%s", text);
}

static struct row metric_row(const struct page *page, size_t command, size_t metric)
{
	const struct tt_judgement *baseline = tt_comparison_finding(page->comparison, 0, metric);
	const struct tt_judgement *finding =
		tt_comparison_finding(page->comparison, command, metric);
	const char *unit = page->info->metrics[metric].unit;
	struct row row = {.name = page->info->metrics[metric].name};
	set_cell(&row, BASELINE, format_value(baseline->summary.median, unit).text);
	set_cell(&row, OTHER, format_value(finding->summary.median, unit).text);
	if (finding->verdict < TT_VERDICT_NONE_SEEN) {
		set_cell(&row, CHANGE, finding->difference.pairs ? "too few runs" : "not measured");
		return row;
	}
	struct change_texts change = format_change(page->comparison, command, metric);
	set_cell(&row, CHANGE, is_significant(finding) ? change.estimate.text : "none seen");
	snprintf(row.cells[INTERVAL], sizeof(row.cells[INTERVAL]), "%s to %s", change.low.text,
		 change.high.text);
	if (is_significant(finding))
		row.style = finding->verdict == TT_VERDICT_HIGHER ? STYLE_HOT : STYLE_ACCENT;
	return row;
}

/* The heading, then a row for each metric. */
static struct row row_at(const struct page *page, size_t command, size_t index)
{
	if (index)
		return metric_row(page, command, index - 1);
	return (struct row){
		.name = "median",
		.cells = {[BASELINE] = "A", {command_label(command)}, "difference", "interval"},
		.style = STYLE_BOLD,
	};
}

static const char *cell_of(const struct row *row, size_t column)
{
	return column == NAME ? row->name : row->cells[column];
}

static void print_text_table(const struct page *page, size_t command)
{
	size_t widths[COLUMNS] = {0};
	for (size_t other = 1; other < page->info->command_count; other++)
		for (size_t i = 0; i <= page->info->metric_count; i++) {
			struct row row = row_at(page, other, i);
			for (size_t column = 0; column < COLUMNS; column++)
				if (text_width(cell_of(&row, column)) > widths[column])
					widths[column] = text_width(cell_of(&row, column));
		}
	for (size_t i = 0; i <= page->info->metric_count; i++) {
		struct row row = row_at(page, command, i);
		set_style(&page->terminal, row.style);
		print_text(stdout, row.name);
		print_spaces(stdout, widths[NAME] - text_width(row.name));
		for (size_t column = BASELINE; column < COLUMNS && *row.cells[column]; column++) {
			size_t padding = widths[column] - text_width(row.cells[column]);
			print_spaces(stdout, 2 + (column == INTERVAL ? 0 : padding));
			print_text(stdout, row.cells[column]);
		}
		set_style(&page->terminal, STYLE_PLAIN);
		putchar('\n');
	}
}

/* As a code span, inside which nothing is markup. Its fence is longer than any in the text. */
static void print_code(const char *text)
{
	size_t longest = 0;
	for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
		if (strspn(at, "`") > longest)
			longest = strspn(at, "`");
	for (size_t i = 0; i <= longest; i++)
		putchar('`');
	print_spaces(stdout, longest > 0);
	print_text(stdout, text);
	print_spaces(stdout, longest > 0);
	for (size_t i = 0; i <= longest; i++)
		putchar('`');
}

static void print_markdown_table(const struct page *page, size_t command)
{
	for (size_t i = 0; i <= page->info->metric_count; i++) {
		struct row row = row_at(page, command, i);
		for (size_t column = 0; column < COLUMNS; column++) {
			const char *stress = i && row.style && column == CHANGE ? "**" : "";
			printf("| %s", stress);
			print_markdown(stdout, cell_of(&row, column));
			printf("%s ", stress);
		}
		puts(i ? "|" : "|\n| --- | ---: | ---: | ---: | --- |");
	}
}

PRINTF_LIKE(2) static void remark(const struct page *page, const char *format, ...)
{
	char *text = FORMATTED_ARGUMENTS(format);
	if (page->markdown) {
		print_markdown(stdout, text ?: "");
		putchar('\n');
	} else {
		print_wrapped(&page->terminal, text ?: "", 0);
	}
	free(text);
}

static void print_conclusion(const struct page *page, size_t command)
{
	const struct tt_judgement *finding =
		tt_comparison_finding(page->comparison, command, TT_METRIC_WALL_TIME);
	char label = command_label(command);
	if (finding->verdict < TT_VERDICT_NONE_SEEN) {
		remark(page, "%c against A: too few runs to tell.", label);
		return;
	}
	struct change_texts change = format_change(page->comparison, command, TT_METRIC_WALL_TIME);
	double ratio = 1 + finding->difference.relative.estimate;
	bool slower = finding->verdict == TT_VERDICT_HIGHER;
	if (!is_significant(finding))
		remark(page,
		       "%c shows no difference in time from A; one of %s to %s could have hidden.",
		       label, change.low.text, change.high.text);
	else if (ratio >= 2 || ratio <= 0.5)
		remark(page,
		       slower ? "%c is slower: it takes %.1f times as long as A."
			      : "%c is faster: A takes %.1f times as long.",
		       label, slower ? ratio : 1 / ratio);
	else
		remark(page, "%c is %s: it takes %s %s time than A.", label,
		       slower ? "slower" : "faster", change.estimate.text + 1,
		       slower ? "more" : "less");
}

static void print_remarks(const struct page *page)
{
	const struct tt_comparison_info *info = page->info;
	remark(page,
	       "%s%s run%s of each in %s%s. The intervals hold together with %.0f%% confidence.",
	       info->interrupted ? "Interrupted after " : "", format_count(info->rounds).text,
	       plural(info->rounds), format_duration(info->elapsed).text,
	       info->through_shell ? ", through sh" : "", 100 * info->confidence);
	if (info->rounds < info->rounds_needed)
		remark(page, "A verdict on every metric needs %zu runs.", info->rounds_needed);
	for (size_t i = 0; i < info->metric_count; i++) {
		const struct tt_metric *metric = &info->metrics[i];
		uint64_t runs = 0;
		for (size_t command = 0; command < info->command_count; command++)
			runs += tt_comparison_finding(page->comparison, command, i)->summary.count;
		if (metric->failure)
			remark(page, "%s was not measured%s: %s%s%s.", metric->name,
			       runs ? " in some runs" : "", metric->failure,
			       *metric->remedy ? "; " : "", metric->remedy);
	}
	if (info->lacks_hardware)
		remark(page, "There are no hardware counts here; ticktally doctor says why.");
}

static void print_page(const struct tt_comparison *comparison, bool markdown)
{
	struct page page = {comparison, tt_comparison_info(comparison), terminal_of(stdout),
			    markdown};
	for (size_t i = 0; i < page.info->command_count; i++) {
		printf(markdown ? "- %c: " : "%c: ", command_label(i));
		if (markdown)
			print_code(page.info->commands[i]);
		else
			print_text(stdout, page.info->commands[i]);
		putchar('\n');
	}
	for (size_t i = 1; i < page.info->command_count; i++) {
		putchar('\n');
		(markdown ? print_markdown_table : print_text_table)(&page, i);
	}
	putchar('\n');
	for (size_t i = 1; i < page.info->command_count; i++)
		print_conclusion(&page, i);
	putchar('\n');
	print_remarks(&page);
}

void compare_print_text(const struct tt_comparison *comparison)
{
	print_page(comparison, false);
}

void compare_print_markdown(const struct tt_comparison *comparison)
{
	print_page(comparison, true);
}
