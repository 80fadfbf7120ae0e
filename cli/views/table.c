#include <ctype.h>
#include <string.h>

#include "print/quantity.h"
#include "views/views.h"

enum {
	BAR_WIDTH = 8,
	WIDTH_FOR_WEIGHTS = 60,
	WIDTH_FOR_BARS = 90,
	/* Off a terminal, a longer name pushes its own row's next columns along. */
	WIDEST_PADDING = 56,
	LEAST_NAME_WIDTH = 24,
	LEAST_DETAIL_WIDTH = 12,
};

/* The columns of text. One is shown if some row fills it; the last are dropped first. */
enum column {
	COLUMN_NAME,
	COLUMN_FUNCTION,
	COLUMN_RANK,
	COLUMN_HOST,
	COLUMN_TID,
	COLUMN_PID,
	COLUMN_PROCESS,
	COLUMN_MODULE,
	COLUMN_PATH,
	COLUMN_COUNT
};

static const char *const headings[COLUMN_COUNT] = {
	[COLUMN_FUNCTION] = "Function", [COLUMN_TID] = "TID",	    [COLUMN_PID] = "PID",
	[COLUMN_PROCESS] = "Process",	[COLUMN_MODULE] = "Module", [COLUMN_PATH] = "Path",
	[COLUMN_RANK] = "Rank",		[COLUMN_HOST] = "Host",
};

struct cells {
	const char *text[COLUMN_COUNT];
	char tid[12], pid[12];
};

struct layout {
	uint64_t heaviest;
	size_t weight_width; /* 0 for what is not shown. */
	bool bars, totals;
	size_t widths[COLUMN_COUNT];
};

static void fill_cells(struct cells *cells, const struct tt_row *row)
{
	snprintf(cells->tid, sizeof(cells->tid), "%u", row->tid);
	snprintf(cells->pid, sizeof(cells->pid), "%u", row->pid);
	cells->text[COLUMN_NAME] = row->name;
	cells->text[COLUMN_FUNCTION] = row->function;
	cells->text[COLUMN_RANK] = row->rank;
	cells->text[COLUMN_HOST] = row->host;
	cells->text[COLUMN_TID] = row->tid ? cells->tid : NULL;
	cells->text[COLUMN_PID] = row->pid ? cells->pid : NULL;
	cells->text[COLUMN_PROCESS] = row->process;
	cells->text[COLUMN_MODULE] = row->module;
	cells->text[COLUMN_PATH] = row->module ? NULL : row->module_path;
}

static void widen(size_t *width, size_t needed)
{
	if (*width < needed)
		*width = needed;
}

static size_t line_width(const struct layout *layout)
{
	size_t width = SHARE_WIDTH + (layout->bars ? 1U + BAR_WIDTH : 0) +
		       (layout->weight_width ? COLUMN_GAP + layout->weight_width : 0) +
		       (layout->totals ? 1U + SHARE_WIDTH : 0);
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		width += layout->widths[i] ? COLUMN_GAP + layout->widths[i] : 0;
	return width;
}

/* The column that can best spare some width, or COLUMN_COUNT. Names count double. */
static size_t roomiest_column(const struct layout *layout)
{
	size_t best = COLUMN_COUNT;
	size_t best_spare = 0;
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		bool is_name = i <= COLUMN_FUNCTION;
		size_t least = is_name ? LEAST_NAME_WIDTH : LEAST_DETAIL_WIDTH;
		size_t spare =
			layout->widths[i] > least ? layout->widths[i] * (is_name ? 1 : 2) : 0;
		if (spare > best_spare) {
			best = i;
			best_spare = spare;
		}
	}
	return best;
}

static void fit_layout(struct layout *layout, size_t width)
{
	size_t widest = width == UNLIMITED_WIDTH ? WIDEST_PADDING : width;
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		if (layout->widths[i] > widest)
			layout->widths[i] = widest;
	struct layout wanted = *layout;
	for (size_t last = COLUMN_COUNT - 1; line_width(layout) > width;) {
		size_t column = roomiest_column(layout);
		if (column < COLUMN_COUNT) {
			layout->widths[column]--;
		} else if (last > COLUMN_NAME) {
			wanted.widths[last--] = 0;
			*layout = wanted;
		} else {
			layout->widths[COLUMN_NAME]--;
		}
	}
}

static struct layout plan_layout(const struct view *view, const struct tt_table *table,
				 size_t count, bool totals, const struct cells *titles)
{
	const struct terminal *terminal = &view->terminal;
	struct layout layout = {
		.bars = terminal->unicode && terminal->width >= WIDTH_FOR_BARS,
		.totals = totals,
	};
	for (size_t i = 0; i < count; i++) {
		const struct tt_row *row = tt_table_row(table, i);
		if (row->self > layout.heaviest)
			layout.heaviest = row->self;
		struct cells cells;
		fill_cells(&cells, row);
		for (size_t column = 0; column < COLUMN_COUNT; column++)
			if (cells.text[column]) {
				widen(&layout.widths[column], text_width(cells.text[column]));
				widen(&layout.widths[column], strlen(titles->text[column]));
			}
		if (terminal->width >= WIDTH_FOR_WEIGHTS) {
			widen(&layout.weight_width, strlen("Count"));
			widen(&layout.weight_width,
			      strlen(format_weight(row->self, view->coverage->unit).text));
		}
	}
	fit_layout(&layout, terminal->width);
	return layout;
}

static void print_bar(const struct terminal *terminal, uint64_t weight, uint64_t heaviest)
{
	static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
	size_t left = weight ? (size_t)((double)weight / (double)heaviest * 8 * BAR_WIDTH) : 0;
	fputc(' ', terminal->stream);
	set_style(terminal, STYLE_ACCENT);
	for (size_t i = 0; i < BAR_WIDTH; i++) {
		size_t filled = left < 8 ? left : 8;
		fputs(eighths[filled], terminal->stream);
		left -= filled;
	}
	set_style(terminal, STYLE_PLAIN);
}

static void print_cells(const struct terminal *terminal, const struct layout *layout,
			const struct cells *cells, bool dim_details)
{
	size_t padding = 0;
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		size_t width = layout->widths[i];
		if (!width)
			continue;
		padding += COLUMN_GAP;
		size_t used = 0;
		if (cells->text[i]) {
			print_spaces(terminal->stream, padding);
			padding = 0;
			if (dim_details && i > COLUMN_FUNCTION)
				set_style(terminal, STYLE_DIM);
			used = print_fitted(terminal, cells->text[i],
					    terminal->width == UNLIMITED_WIDTH ? UNLIMITED_WIDTH
									       : width);
		}
		padding += used < width ? width - used : 0;
	}
	set_style(terminal, STYLE_PLAIN);
	fputc('\n', terminal->stream);
}

static void print_titles(const struct view *view, const struct layout *layout,
			 const struct cells *titles, bool has_totals)
{
	FILE *stream = view->terminal.stream;
	set_style(&view->terminal, STYLE_BOLD);
	fprintf(stream, "%*s", SHARE_WIDTH, has_totals ? "Self" : "Share");
	print_spaces(stream, layout->bars ? 1 + BAR_WIDTH : 0);
	if (layout->weight_width)
		fprintf(stream, "%*s", (int)(COLUMN_GAP + layout->weight_width),
			strcmp(view->coverage->unit, "ns") == 0 ? "Time" : "Count");
	if (layout->totals)
		fprintf(stream, " %*s", SHARE_WIDTH, "Total");
	print_cells(&view->terminal, layout, titles, false);
}

static void print_row(const struct view *view, const struct layout *layout,
		      const struct tt_row *row)
{
	FILE *stream = view->terminal.stream;
	view_print_share(view, row->self);
	if (layout->bars)
		print_bar(&view->terminal, row->self, layout->heaviest);
	if (layout->weight_width)
		fprintf(stream, "%*s", (int)(COLUMN_GAP + layout->weight_width),
			row->self ? format_weight(row->self, view->coverage->unit).text : "-");
	if (layout->totals) {
		fputc(' ', stream);
		view_print_share(view, row->total);
	}
	struct cells cells;
	fill_cells(&cells, row);
	print_cells(&view->terminal, layout, &cells, true);
}

void table_print(const struct view *view, const struct tt_table *table, bool totals)
{
	size_t count = tt_table_count(table) < view->limit ? tt_table_count(table) : view->limit;
	char key[320];
	snprintf(key, sizeof(key), "%s", tt_table_key(table));
	key[0] = (char)toupper((unsigned char)key[0]);
	struct cells titles;
	memcpy(titles.text, headings, sizeof(headings));
	titles.text[COLUMN_NAME] = key;
	struct layout layout = plan_layout(view, table, count, totals, &titles);
	print_titles(view, &layout, &titles, tt_table_has_totals(table));
	for (size_t i = 0; i < count; i++)
		print_row(view, &layout, tt_table_row(table, i));
}

static void write_text_if_any(struct json *json, const char *key, const char *text)
{
	if (text)
		json_string(json, key, text);
}

static void write_number_if_any(struct json *json, const char *key, uint32_t number)
{
	if (number)
		json_unsigned(json, key, number);
}

void table_write_json(struct json *json, const struct tt_table *table, size_t limit)
{
	json_begin_array(json, tt_table_subject(table));
	for (size_t i = 0; i < tt_table_count(table) && i < limit; i++) {
		const struct tt_row *row = tt_table_row(table, i);
		json_begin_object(json, NULL);
		json_string(json, "name", row->name);
		write_text_if_any(json, "function", row->function);
		write_text_if_any(json, "module", row->module);
		json_unsigned(json, "self", row->self);
		json_unsigned(json, "total", row->total);
		write_text_if_any(json, "system_name", row->system_name);
		write_text_if_any(json, "module_path", row->module_path);
		write_text_if_any(json, "file", row->file);
		write_number_if_any(json, "line", row->line);
		write_number_if_any(json, "tid", row->tid);
		write_number_if_any(json, "pid", row->pid);
		write_text_if_any(json, "process", row->process);
		write_text_if_any(json, "host", row->host);
		write_text_if_any(json, "rank", row->rank);
		json_end_object(json);
	}
	json_end_array(json);
}
