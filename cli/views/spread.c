/* Functions compared across ranks or hosts. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "print/quantity.h"
#include "views/views.h"

enum {
	WIDEST_PLACE = 16,
	LEAST_NAME_WIDTH = 16,
	/* Less of a place's weight than this is not worth pointing at. */
	NOTABLE_EXCESS_PERCENT = 5,
};

enum column {
	IMBALANCE,
	LEAST,
	LEAST_AT,
	MEAN,
	MOST,
	MOST_AT,
	COLUMN_COUNT
};

struct cells {
	const char *text[COLUMN_COUNT];
	struct quantity figures[COLUMN_COUNT];
};

static double imbalance_of(const struct tt_spread_row *row)
{
	return (double)row->max / row->mean - 1;
}

static bool is_notable(const struct view *view, const struct tt_spread_table *spread,
		       const struct tt_spread_row *row)
{
	double each = (double)view->coverage->weight / (double)tt_spread_place_count(spread);
	return (double)row->max - row->mean >= each * NOTABLE_EXCESS_PERCENT / 100;
}

static void fill_cells(struct cells *cells, const struct tt_spread_row *row, const char *unit)
{
	struct quantity *figures = cells->figures;
	snprintf(figures[IMBALANCE].text, sizeof(figures->text), "+%.0f%%",
		 100 * imbalance_of(row));
	figures[LEAST] = row->min ? format_weight(row->min, unit) : (struct quantity){"0"};
	figures[MEAN] = format_weight((uint64_t)(row->mean + 0.5), unit);
	figures[MOST] = format_weight(row->max, unit);
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		cells->text[i] = figures[i].text;
	cells->text[LEAST_AT] = row->min_at;
	cells->text[MOST_AT] = row->max_at;
}

/* Returns the room that is left on the line. */
static size_t print_cells(const struct terminal *terminal, const struct cells *cells,
			  const size_t *widths, enum style style)
{
	size_t used = 0;
	for (size_t i = 0; i < COLUMN_COUNT; used += widths[i++] + COLUMN_GAP) {
		set_style(terminal, i == IMBALANCE || i == MOST_AT || style == STYLE_BOLD
					    ? style
					    : STYLE_PLAIN);
		print_spaces(terminal->stream,
			     widths[i] - MIN(widths[i], text_width(cells->text[i])));
		print_fitted(terminal, cells->text[i], widths[i]);
		print_spaces(terminal->stream, COLUMN_GAP);
		set_style(terminal, STYLE_PLAIN);
	}
	return MAX(terminal->width, used + LEAST_NAME_WIDTH) - used;
}

static void print_rows(const struct view *view, const struct tt_spread_table *spread,
		       const char *key)
{
	const struct terminal *terminal = &view->terminal;
	size_t count = MIN(tt_spread_count(spread), view->limit);
	char place[8];
	snprintf(place, sizeof(place), "%c%s", toupper((unsigned char)*key), key + 1);
	struct cells titles = {{"Imbalance", "Min", place, "Mean", "Max", place}};
	struct cells cells;
	size_t widths[COLUMN_COUNT] = {0};
	size_t widest = terminal->width == UNLIMITED_WIDTH ? UNLIMITED_WIDTH : WIDEST_PLACE;
	for (size_t i = 0; i < count; i++) {
		fill_cells(&cells, tt_spread_row(spread, i), view->coverage->unit);
		for (size_t column = 0; column < COLUMN_COUNT; column++) {
			size_t needed =
				MAX(text_width(cells.text[column]), strlen(titles.text[column]));
			widths[column] = MAX(widths[column], MIN(needed, widest));
		}
	}
	print_cells(terminal, &titles, widths, STYLE_BOLD);
	print_styled(terminal, STYLE_BOLD, "Function");
	fputc('\n', terminal->stream);
	for (size_t i = 0; i < count; i++) {
		const struct tt_spread_row *row = tt_spread_row(spread, i);
		fill_cells(&cells, row, view->coverage->unit);
		size_t room = print_cells(terminal, &cells, widths,
					  is_notable(view, spread, row) ? STYLE_HOT : STYLE_PLAIN);
		room -= print_fitted(terminal, row->name, room);
		if (room >= COLUMN_GAP + text_width(row->module)) {
			print_spaces(terminal->stream, COLUMN_GAP);
			print_styled(terminal, STYLE_DIM, row->module);
		}
		fputc('\n', terminal->stream);
	}
}

void spread_print(const struct view *view, const struct tt_spread_table *spread,
		  const struct tt_spread_opts *opts)
{
	const struct tt_spread_row *first = tt_spread_row(spread, 0);
	size_t places = tt_spread_place_count(spread);
	const char *unit = view->coverage->unit;
	if (!first)
		return;
	if (is_notable(view, spread, first)) {
		view_print_line(view, "Furthest above the mean is %s %s: %s in %s, against %s.",
				opts->key, first->max_at, format_weight(first->max, unit).text,
				first->name,
				format_weight((uint64_t)(first->mean + 0.5), unit).text);
		fputc('\n', view->terminal.stream);
	}
	print_rows(view, spread, opts->key);
	size_t more = tt_spread_count(spread) - MIN(tt_spread_count(spread), view->limit);
	if (more)
		view_print_remark(view, "%s more function%s; --limit 0 shows all.",
				  format_count(more).text, plural(more));
	view_print_remark(view, "%s weight across %s %s%s, by how far Max lies above Mean.%s",
			  opts->totals ? "Total" : "Self", format_count(places).text, opts->key,
			  plural(places), opts->totals ? "" : " --sort total includes callees.");
	fputc('\n', view->terminal.stream);
}

void spread_write_json(struct json *json, const struct tt_spread_table *spread,
		       const struct tt_spread_opts *opts, size_t limit)
{
	json_string(json, "by", opts->key);
	json_string(json, "measure", opts->totals ? "total" : "self");
	json_unsigned(json, "compared", tt_spread_place_count(spread));
	json_begin_array(json, "functions");
	for (size_t i = 0; i < MIN(tt_spread_count(spread), limit); i++) {
		const struct tt_spread_row *row = tt_spread_row(spread, i);
		json_begin_object(json, NULL);
		json_string(json, "name", row->name);
		json_string(json, "module", row->module);
		json_unsigned(json, "min", row->min);
		json_string(json, "min_at", row->min_at);
		json_double(json, "mean", row->mean);
		json_unsigned(json, "max", row->max);
		json_string(json, "max_at", row->max_at);
		json_double(json, "imbalance", imbalance_of(row));
		json_end_object(json);
	}
	json_end_array(json);
}
