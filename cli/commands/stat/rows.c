/* The columns of `perf stat -x` and the keys of `perf stat -j`. */
#include <math.h>
#include <string.h>
#include <ticktally/text.h>

#include "commands/stat/output.h"
#include "print/json.h"

struct shown_value stat_shown_value(const struct tt_stat_row *row)
{
	struct shown_value shown = {row->value, row->fractional ? 2 : 0, row->unit, NULL};
	if (strcmp(row->unit, "ns") == 0)
		shown = (struct shown_value){row->value / 1e6, 2, "msec", NULL};
	if (row->state != TT_COUNT_MEASURED)
		shown.absence = row->state == TT_COUNT_UNAVAILABLE ? NOT_SUPPORTED : NOT_COUNTED;
	return shown;
}

double stat_spread(double mean, double error)
{
	return mean > 0 ? 100 * error / mean : 0;
}

double stat_coverage_percent(double coverage)
{
	return coverage < 1 ? fmin(100 * coverage, 99.99) : 100;
}

/* The format has no quoting, so a separator within a name is spelt \xNN, as unsafe bytes are. */
void stat_print_field(FILE *stream, const char *text, const char *separator)
{
	size_t separator_length = strlen(separator);
	for (size_t safe = 0; *text; text++) {
		safe = safe ?: tt_text_safe_length(text);
		if (safe && strncmp(text, separator, separator_length) != 0) {
			fputc(*text, stream);
			safe--;
		} else {
			fprintf(stream, "\\x%02x", (unsigned char)*text);
			safe = 0;
		}
	}
	fputs(separator, stream);
}

void stat_print_separated(const struct stat_output *output, const struct tt_stat_table *table)
{
	FILE *stream = output->terminal.stream;
	const char *separator = output->separator;
	for (size_t i = 0; i < table->row_count; i++) {
		const struct tt_stat_row *row = &table->rows[i];
		struct shown_value value = stat_shown_value(row);
		if (output->intervals)
			fprintf(stream, "%16.9f%s", table->end / 1e9, separator);
		if (row->cpu >= 0)
			fprintf(stream, "CPU%d%s", row->cpu, separator);
		if (value.absence)
			fprintf(stream, "%s%s", value.absence, separator);
		else
			fprintf(stream, "%.*f%s", value.decimals, value.number, separator);
		stat_print_field(stream, value.unit, separator);
		stat_print_field(stream, row->name, separator);
		if (output->repeats)
			fprintf(stream, "%.2f%%%s", stat_spread(row->value, row->error), separator);
		fprintf(stream, "%.0f%s%.2f%s", row->running, separator,
			stat_coverage_percent(row->coverage), separator);
		if (row->metric.unit)
			fprintf(stream, "%.*f", row->metric.decimals, row->metric.value);
		fprintf(stream, "%s%s\n", separator, row->metric.unit ?: "");
	}
}

void stat_print_member(FILE *stream, const char *key, const char *text)
{
	fprintf(stream, ", \"%s\" : ", key);
	json_string(&(struct json){.stream = stream}, NULL, text);
}

/* Spaced as perf's are, since scripts also read these with patterns. */
void stat_print_json(const struct stat_output *output, const struct tt_stat_table *table)
{
	FILE *stream = output->terminal.stream;
	for (size_t i = 0; i < table->row_count; i++) {
		const struct tt_stat_row *row = &table->rows[i];
		struct shown_value value = stat_shown_value(row);
		fputc('{', stream);
		if (output->intervals)
			fprintf(stream, "\"interval\" : %.9f, ", table->end / 1e9);
		if (row->cpu >= 0)
			fprintf(stream, "\"cpu\" : \"%d\", ", row->cpu);
		if (value.absence)
			fprintf(stream, "\"counter-value\" : \"%s\"", value.absence);
		else
			fprintf(stream, "\"counter-value\" : \"%f\"", value.number);
		stat_print_member(stream, "unit", value.unit);
		stat_print_member(stream, "event", row->name);
		if (output->repeats)
			fprintf(stream, ", \"variance\" : %.2f",
				stat_spread(row->value, row->error));
		fprintf(stream,
			", \"event-runtime\" : %.0f, \"pcnt-running\" : %.2f, \"metric-value\" : %f",
			row->running, stat_coverage_percent(row->coverage), row->metric.value);
		stat_print_member(stream, "metric-unit", row->metric.unit ?: "");
		fputs("}\n", stream);
	}
}
