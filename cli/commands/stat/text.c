/* The form for people. It keeps perf's layout and phrases, which scripts search for. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "commands/stat/output.h"
#include "print/failure.h"
#include "print/quantity.h"

enum {
	VALUE_WIDTH = 18,
	NAME_WIDTH = 22,
	UNIT_WIDTH = 4,
	METRIC_WIDTH = 11,
	TABLES_TO_A_HEADING = 25,
};

struct widths {
	size_t unit, name, metric_unit;
};

/* The notes name what is missing from a default set. */
bool stat_is_shown(const struct tt_stat_row *row)
{
	return !row->optional || !row->cause;
}

static struct widths measure_columns(const struct tt_stat_table *table)
{
	struct widths widths = {UNIT_WIDTH, NAME_WIDTH, 0};
	for (size_t i = 0; i < table->row_count; i++) {
		const struct tt_stat_row *row = &table->rows[i];
		if (!stat_is_shown(row))
			continue;
		widths.unit = MAX(widths.unit, text_width(row->unit));
		widths.name = MAX(widths.name, text_width(row->name));
		widths.metric_unit = MAX(widths.metric_unit, strlen(row->metric.unit ?: ""));
	}
	return widths;
}

static void print_value(const struct terminal *terminal, const struct shown_value *value)
{
	char text[64];
	double hundredths = round(value->number * 100);
	if (value->absence)
		snprintf(text, sizeof(text), "%s", value->absence);
	else if (value->number >= 0x1p63)
		snprintf(text, sizeof(text), "%.6g", value->number);
	else if (value->decimals)
		snprintf(text, sizeof(text), "%s.%02.0f",
			 format_count((uint64_t)(hundredths / 100)).text, fmod(hundredths, 100));
	else
		snprintf(text, sizeof(text), "%s",
			 format_count((uint64_t)rint(value->number)).text);
	set_style(terminal, value->absence ? STYLE_DIM : STYLE_BOLD);
	fprintf(terminal->stream, "%*s", VALUE_WIDTH, text);
	set_style(terminal, STYLE_PLAIN);
}

static void print_row(const struct stat_output *output, const struct tt_stat_table *table,
		      const struct tt_stat_row *row, const struct widths *widths)
{
	FILE *stream = output->terminal.stream;
	struct shown_value value = stat_shown_value(row);
	if (output->intervals)
		fprintf(stream, "%16.9f ", table->end / 1e9);
	if (row->cpu >= 0)
		fprintf(stream, "CPU%-4d", row->cpu);
	print_value(&output->terminal, &value);
	fputc(' ', stream);
	print_text(stream, value.unit);
	print_spaces(stream, widths->unit + 1 - text_width(value.unit));
	print_text(stream, row->name);
	size_t gap = widths->name + 1 - text_width(row->name);
	const struct tt_stat_metric *metric = &row->metric;
	if (metric->unit) {
		print_spaces(stream, gap);
		fprintf(stream, "# %*.*f%s %s", 8 - metric->percent, metric->decimals,
			metric->value, metric->percent ? "%" : "", metric->unit);
		gap = widths->metric_unit - strlen(metric->unit);
	} else if (widths->metric_unit) {
		gap += METRIC_WIDTH + widths->metric_unit;
	}
	if (table->runs > 1 && !value.absence) {
		fprintf(stream, "%*s ( +- %5.2f%% )", (int)gap, "",
			stat_spread(row->value, row->error));
		gap = 0;
	}
	if (row->coverage < 1)
		fprintf(stream, "%*s (%.2f%%)", (int)gap, "", stat_coverage_percent(row->coverage));
	fputc('\n', stream);
}

static void print_heading(const struct stat_output *output, const struct tt_stat_table *table)
{
	static const char *const nouns[] = {[TT_STAT_PROCESSES] = "process id",
					    [TT_STAT_THREADS] = "thread id",
					    [TT_STAT_CPUS] = "CPU(s)"};
	FILE *stream = output->terminal.stream;
	const struct tt_stat_opts *opts = output->opts;
	fputs("\n Performance counter stats for ", stream);
	if (opts->target == TT_STAT_COMMAND) {
		for (char *const *word = output->command; *word; word++) {
			fputc(word == output->command ? '\'' : ' ', stream);
			print_text(stream, *word);
		}
	} else if (opts->ids) {
		fprintf(stream, "%s '", nouns[opts->target]);
		print_text(stream, opts->ids);
	} else {
		fputs("'system wide", stream);
	}
	fputc('\'', stream);
	if (output->repeats)
		fprintf(stream, " (%" PRIu64 " run%s)", table->runs, plural(table->runs));
	fputs(":\n\n", stream);
}

static void print_totals(FILE *stream, const struct tt_stat_table *table)
{
	fprintf(stream, "%s%*.9f ", table->row_count ? "\n" : "", VALUE_WIDTH,
		table->elapsed / 1e9);
	if (table->runs > 1)
		fprintf(stream, "+- %.9f seconds time elapsed  ( +- %5.2f%% )\n",
			table->elapsed_error / 1e9,
			stat_spread(table->elapsed, table->elapsed_error));
	else
		fputs("seconds time elapsed\n", stream);
	if (table->missed_children)
		fprintf(stream,
			"\n%*s user, sys and peak memory, as nobody waited for some children\n",
			VALUE_WIDTH, "<not counted>");
	else if (table->peak_memory)
		fprintf(stream, "\n%*.9f seconds user\n%*.9f seconds sys\n%*s KiB peak memory\n",
			VALUE_WIDTH, table->user_time / 1e9, VALUE_WIDTH, table->system_time / 1e9,
			VALUE_WIDTH, format_count(table->peak_memory / 1024).text);
	fputc('\n', stream);
}

void stat_print_remark(const struct terminal *terminal, enum style style, const char *label,
		       const char *text)
{
	print_styled(terminal, style, label);
	print_wrapped(terminal, text, strlen(label));
}

static bool fail_alike(const struct tt_stat_row *a, const struct tt_stat_row *b)
{
	return a->cause && b->cause && a->failure_kind == b->failure_kind &&
	       strcmp(a->remedy, b->remedy) == 0 && (*a->remedy || strcmp(a->cause, b->cause) == 0);
}

/* Tells of `first`, and names the later events that share its fate. */
static void print_failure(const struct terminal *terminal, const struct tt_stat_row *first,
			  const struct tt_stat_row *end)
{
	char *text = NULL;
	size_t size;
	FILE *stream = for_output(open_memstream(&text, &size));
	if (!stream)
		return;
	fputs(first->cause, stream);
	const struct tt_stat_row *last = first;
	for (const struct tt_stat_row *row = first + 1; row < end; row++)
		if (fail_alike(first, row) && strcmp(row->name, last->name) != 0) {
			fprintf(stream, "%s%s", last == first ? "; likewise " : ", ", row->name);
			last = row;
		}
	if (fclose(stream) == 0)
		stat_print_remark(terminal, STYLE_WARM, " note: ", text);
	free(text);
	if (*first->remedy)
		stat_print_remark(terminal, STYLE_ACCENT, " hint: ", first->remedy);
}

static bool deserves_note(const struct tt_stat_row *row, bool only_refusals)
{
	return row->cause &&
	       (!only_refusals || (row->named && row->failure_kind == TT_ERR_REFUSED));
}

void stat_print_notes(const struct terminal *terminal, const struct tt_stat_table *table,
		      bool only_refusals)
{
	bool shared = false;
	for (size_t i = 0; i < table->row_count; i++) {
		const struct tt_stat_row *row = &table->rows[i];
		shared |= row->coverage < 1;
		bool is_new = deserves_note(row, only_refusals);
		for (size_t earlier = i; is_new && earlier--;)
			is_new = !fail_alike(&table->rows[earlier], row) ||
				 !deserves_note(&table->rows[earlier], only_refusals);
		if (is_new)
			print_failure(terminal, row, table->rows + table->row_count);
	}
	if (!shared || only_refusals)
		return;
	stat_print_remark(
		terminal, STYLE_WARM, " note: ",
		"events took turns on the counters, so each count is scaled up from the share of the time that is shown; one that got no turn is <not counted>");
	stat_print_remark(terminal, STYLE_ACCENT,
			  " hint: ", "count fewer events at once, or count for longer");
}

void stat_print_text(const struct stat_output *output, const struct tt_stat_table *table)
{
	FILE *stream = output->terminal.stream;
	if (output->intervals && output->notes_due)
		stat_print_notes(&output->terminal, table, false);
	if (!output->intervals)
		print_heading(output, table);
	else if (output->tables_printed % TABLES_TO_A_HEADING == 0)
		fprintf(stream, "#           time %s%*s unit events\n",
			output->opts->flags & TT_STAT_EACH_CPU ? "CPU    " : "", VALUE_WIDTH,
			"counts");
	struct widths widths = measure_columns(table);
	for (size_t i = 0; i < table->row_count; i++)
		if (stat_is_shown(&table->rows[i]))
			print_row(output, table, &table->rows[i], &widths);
	if (output->intervals)
		return;
	print_totals(stream, table);
	if (output->notes_due)
		stat_print_notes(&output->terminal, table, false);
}
