/* The regions that `stat --regions` gathered, in each of its forms. */
#include <inttypes.h>
#include <string.h>

#include "command.h"
#include "commands/stat/output.h"
#include "print/quantity.h"

enum {
	COLUMN = 18
};

/* One measure of one region, as a mean of the runs. */
struct line {
	const char *measure, *unit;
	double inclusive, exclusive, coverage;
	bool fractional;
	const char *absence;
};

struct printer {
	const struct stat_output *output;
	const struct tt_stat_table *table;
	FILE *stream;
	const char *region; /* Empty for what belongs to none. */
};

static bool is_time(const struct line *line)
{
	return strcmp(line->unit, "ns") == 0;
}

static struct quantity for_programs(const struct line *line, double value)
{
	struct quantity shown;
	int decimals = line->fractional ? 2 : 0;
	if (line->absence)
		snprintf(shown.text, sizeof(shown.text), "%s", line->absence);
	else
		snprintf(shown.text, sizeof(shown.text), "%.*f", is_time(line) ? 6 : decimals,
			 is_time(line) ? value / 1e6 : value);
	return shown;
}

static struct quantity for_people(const struct line *line, double value)
{
	if (line->absence || value >= 0x1p63 ||
	    (line->fractional && !is_time(line) && value < 1000))
		return for_programs(line, value);
	return format_weight((uint64_t)(value + 0.5), line->unit);
}

static void print_line(const struct printer *printer, const struct line *line)
{
	FILE *stream = printer->stream;
	const char *separator = printer->output->separator;
	const char *unit = is_time(line) ? "msec" : line->unit;
	double percent = stat_coverage_percent(line->coverage);
	struct quantity inclusive = for_programs(line, line->inclusive);
	struct quantity exclusive = for_programs(line, line->exclusive);
	if (printer->output->json) {
		fputs("{\"kind\" : \"region\"", stream);
		stat_print_member(stream, "region", printer->region);
		stat_print_member(stream, "measure", line->measure);
		stat_print_member(stream, "inclusive", inclusive.text);
		stat_print_member(stream, "exclusive", exclusive.text);
		stat_print_member(stream, "unit", unit);
		fprintf(stream, ", \"pcnt-running\" : %.2f}\n", percent);
	} else if (separator) {
		const char *name = printer->region;
		fprintf(stream, "region%s", separator);
		/* A spreadsheet would take these for the start of a formula or of a quotation. */
		if (*name && strchr("=+-@\" ", *name))
			fprintf(stream, "\\x%02x", *name++);
		const char *fields[] = {name, line->measure, inclusive.text, exclusive.text, unit};
		for (size_t i = 0; i < COUNT(fields); i++)
			stat_print_field(stream, fields[i], separator);
		fprintf(stream, "%.2f\n", percent);
	} else {
		fprintf(stream, "%*s %*s  ", COLUMN, for_people(line, line->inclusive).text, COLUMN,
			for_people(line, line->exclusive).text);
		print_text(stream, line->measure);
		if (*line->unit && !is_time(line)) {
			fputs(" in ", stream);
			print_text(stream, unit);
		}
		if (!line->absence && line->coverage < 1)
			fprintf(stream, " (%.2f%%)", percent);
		fputc('\n', stream);
	}
}

static struct line mean_of(const struct printer *printer, const char *measure, const char *unit,
			   double inclusive, double exclusive)
{
	double runs = (double)printer->table->runs;
	return (struct line){measure, unit, inclusive / runs, exclusive / runs, 1, runs > 1};
}

static void print_event(const struct printer *printer, const struct tt_counter_info *event,
			const struct tt_region_count *count)
{
	struct line line =
		mean_of(printer, event->name, event->unit, (double)count->inclusive * event->scale,
			(double)count->exclusive * event->scale);
	line.coverage = count->coverage;
	line.fractional |= event->scale != 1;
	if (count->state != TT_COUNT_MEASURED)
		line.absence = event->failure ? NOT_SUPPORTED : NOT_COUNTED;
	print_line(printer, &line);
}

static void print_region(struct printer *printer, const struct tt_regions *regions,
			 const struct tt_region *region)
{
	const struct tt_stat_table *table = printer->table;
	bool text = stat_is_text(printer->output);
	double calls = (double)region->calls;
	struct line line = mean_of(printer, "calls", "", calls, calls);
	if (text) {
		fputc(' ', printer->stream);
		print_styled(&printer->output->terminal, STYLE_BOLD, region->name);
		fprintf(printer->stream, " (%s call%s)\n", for_people(&line, line.inclusive).text,
			line.inclusive == 1 ? "" : "s");
	} else {
		print_line(printer, &line);
	}
	if (!region->calls)
		return;
	line = mean_of(printer, "time", "ns", (double)region->inclusive_time,
		       (double)region->exclusive_time);
	print_line(printer, &line);
	for (size_t i = 0; i < regions->event_count; i++)
		if (!text || i >= table->row_count || stat_is_shown(&table->rows[i]))
			print_event(printer, &regions->events[i], &region->counts[i]);
}

/* Faults are totals over the runs, so that a rare one is not rounded away. */
static void print_fault(const struct printer *printer, uint64_t count, const char *measure,
			const char *noun, const char *explanation)
{
	if (!count)
		return;
	if (!stat_is_text(printer->output)) {
		print_line(printer, &(struct line){measure, "", (double)count, (double)count, 1});
		return;
	}
	char text[TT_REGION_NAME_MAX + 256];
	snprintf(text, sizeof(text), "%s%s%s %s%s %s", printer->region,
		 *printer->region ? ": " : "", format_count(count).text, noun, plural(count),
		 explanation);
	stat_print_remark(&printer->output->terminal, STYLE_WARM, " note: ", text);
}

#define SPELT(number) #number
#define LIMIT(name) SPELT(name)

static void print_faults(struct printer *printer, const struct tt_regions *regions)
{
	for (size_t i = 0; i < regions->region_count; i++) {
		const struct tt_region *region = &regions->regions[i];
		printer->region = region->name;
		print_fault(printer, region->unbalanced, "unbalanced-ends", "unbalanced end",
			    "came while it was not the innermost open region");
		print_fault(printer, region->open + region->abandoned, "never-ended", "call",
			    "never ended, and the figures leave that out");
	}
	printer->region = "";
	print_fault(printer, regions->too_deep, "too-deep", "call",
		    "went unmeasured: regions nest at most " LIMIT(TT_REGION_DEPTH_MAX) " deep");
	print_fault(printer, regions->badly_named, "badly-named", "call",
		    "went unmeasured: a name has from 1 to " LIMIT(TT_REGION_NAME_MAX) " bytes");
	print_fault(printer, regions->without_room, "without-room", "call",
		    "went unmeasured: there is room for " LIMIT(
			    TT_REGION_ACCOUNTS_MAX) " names, counted once for each thread");
}

static void explain_absence(const struct terminal *terminal)
{
	stat_print_remark(terminal, STYLE_WARM, " note: ", "the command reported no regions");
	stat_print_remark(
		terminal, STYLE_ACCENT, " hint: ",
		"include <ticktally/regions.h>, put tt_region_begin(\"name\") and tt_region_end(\"name\") around the code, and link with -lticktally; the program must keep its user, and TICKTALLY_REGIONS in its environment");
}

void stat_print_regions(const struct stat_output *output, const struct tt_stat_table *table,
			const struct tt_regions *regions, bool shares_stderr)
{
	struct printer printer = {output, table, output->terminal.stream};
	bool text = stat_is_text(output);
	if (text && regions->region_count)
		fprintf(printer.stream, "\n Regions%s:\n\n%*s %*s\n",
			table->runs > 1 ? ", in a mean run" : "", COLUMN, "inclusive", COLUMN,
			"exclusive");
	for (size_t i = 0; i < regions->region_count; i++) {
		printer.region = regions->regions[i].name;
		print_region(&printer, regions, &regions->regions[i]);
	}
	if (text && regions->region_count)
		fputc('\n', printer.stream);
	print_faults(&printer, regions);
	if (regions->region_count || regions->badly_named || (!text && shares_stderr))
		return;
	struct terminal errors = terminal_of(stderr);
	explain_absence(text ? &output->terminal : &errors);
}
