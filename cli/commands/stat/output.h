/* Printing what `stat` counted: for people, or in perf's two forms for programs. */
#pragma once

#include <ticktally/stat.h>

#include "print/terminal.h"

struct stat_output {
	struct terminal terminal;
	const char *separator; /* For -x; else NULL. */
	bool json;
	bool intervals, repeats;
	/* What is counted, for the heading. */
	const struct tt_stat_opts *opts;
	char *const *command;
	uint64_t tables_printed;
	bool notes_due;
};

#define NOT_SUPPORTED "<not supported>"
#define NOT_COUNTED "<not counted>"

static inline bool stat_is_text(const struct stat_output *output)
{
	return !output->json && !output->separator;
}

/* A row's value as perf gives it: clocks in milliseconds, and words where there is no number. */
struct shown_value {
	double number;
	int decimals;
	const char *unit;
	const char *absence; /* NULL when there is a number. */
};

struct shown_value stat_shown_value(const struct tt_stat_row *row);
/* The standard error as a percentage of the mean. */
double stat_spread(double mean, double error);
/* Rounded to two decimals, of which only the whole time is 100. */
double stat_coverage_percent(double coverage);

void stat_print_separated(const struct stat_output *output, const struct tt_stat_table *table);
void stat_print_json(const struct stat_output *output, const struct tt_stat_table *table);
void stat_print_text(const struct stat_output *output, const struct tt_stat_table *table);
/* Why events have no count, each reason once. */
void stat_print_notes(const struct terminal *terminal, const struct tt_stat_table *table,
		      bool only_refusals);
/* `regions` holds the sums of the table's runs. */
void stat_print_regions(const struct stat_output *output, const struct tt_stat_table *table,
			const struct tt_regions *regions, bool shares_stderr);

/* Pieces of the three forms. */
void stat_print_field(FILE *stream, const char *text, const char *separator);
void stat_print_member(FILE *stream, const char *key, const char *text);
void stat_print_remark(const struct terminal *terminal, enum style style, const char *label,
		       const char *text);
bool stat_is_shown(const struct tt_stat_row *row);
