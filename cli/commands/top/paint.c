#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "commands/top/browser.h"
#include "commands/top/screen.h"
#include "parse/values.h"
#include "print/formatted.h"
#include "print/quantity.h"
#include "print/shell.h"
#include "views/views.h"

enum {
	MOST_KEYS = 18,
	/* Smaller screens go without the title and the second row of keys, then all headings. */
	ROOMY_ROWS = 12,
	CRAMPED_ROWS = 5,
	/* Narrower ones go without the weight, then without the second share. */
	ROOMY_COLUMNS = 70,
	CRAMPED_COLUMNS = 40,
	WEIGHT_WIDTH = 11,
	WIDE_COLUMNS = 100, /* From here on, trees indent by two. */
	LINE_NUMBER_WIDTH = 5,
};

struct canvas {
	const struct browser *browser;
	const struct outline *outline;
	struct screen_size size;
	uint64_t whole;
	const char *unit;
	size_t detail_width; /* Of the last column. */
	size_t indent;
	uint32_t least_depth, levels; /* The depths that are shown by indenting. */
	char *search;
};

static struct pen pen_at(const struct canvas *canvas, size_t row)
{
	return (struct pen){.row = row, .end = canvas->size.columns};
}

__attribute__((format(printf, 3, 4))) static void write_formatted(struct pen *pen, enum style style,
								  const char *format, ...)
{
	char *text = FORMATTED_ARGUMENTS(format);
	screen_write(pen, style, text ?: "");
	free(text);
}

static void write_right(struct pen *pen, enum style style, const char *text, size_t width)
{
	write_formatted(pen, style, "%*s", (int)width, text);
}

static const char *live_state(const struct browser *browser)
{
	if (browser->paused)
		return "Paused";
	if (browser->ended)
		return "Ended";
	return browser->shown < VIEW_COUNT ? "Live" : "Held";
}

static void paint_title(const struct canvas *canvas, struct pen pen)
{
	const struct browser *browser = canvas->browser;
	screen_write_name(&pen, STYLE_BOLD, browser->title);
	char *command =
		browser->profile ? shell_command_of(tt_profile_info(browser->profile)) : NULL;
	if (command)
		write_formatted(&pen, STYLE_PLAIN, ": %s", command);
	free(command);
}

static void paint_summary(const struct canvas *canvas, struct pen pen)
{
	const struct browser *browser = canvas->browser;
	if (!browser->selection) {
		if (browser->thread)
			write_formatted(&pen, STYLE_WARM, "Only thread %s", browser->thread);
		return;
	}
	const struct tt_coverage *coverage = tt_selection_coverage(browser->selection);
	if (*coverage->filters)
		write_formatted(&pen, STYLE_WARM, "Only %s (%s): ", coverage->filters,
				format_share(coverage->weight, coverage->event_weight).text);
	write_formatted(&pen, STYLE_PLAIN, "%s sample%s, %s %s%s in %s",
			format_count(coverage->samples).text, plural(coverage->samples),
			format_weight(coverage->weight, coverage->unit).text,
			strcmp(coverage->unit, "ns") == 0 ? "of " : "", coverage->event,
			format_duration(coverage->duration).text);
	if (coverage->wall_clock)
		write_formatted(&pen, STYLE_PLAIN, ", %s waiting",
				format_share(coverage->waiting_weight, coverage->weight).text);
	if (coverage->user_only || coverage->kernel_only)
		write_formatted(&pen, STYLE_PLAIN, ", %s mode only",
				coverage->user_only ? "user" : "kernel");
}

static bool has_warnings(const struct browser *browser)
{
	if (!browser->selection)
		return false;
	const struct tt_coverage *coverage = tt_selection_coverage(browser->selection);
	return coverage->lost || coverage->throttled || coverage->warning_count ||
	       coverage->cut_weight > coverage->weight / 100 ||
	       (!coverage->finished && !browser->live);
}

static void paint_tabs(const struct canvas *canvas, struct pen pen)
{
	static const char *const names[] = {"1 Flat",	       "2 Top-down",	  "3 Bottom-up",
					    "Choose a thread", "Choose an event", "Source",
					    "Instructions",    "Keys and notes"};
	const struct browser *browser = canvas->browser;
	enum page_kind shown = browser->shown;
	if (browser->live)
		write_formatted(&pen, browser->paused || browser->ended ? STYLE_HOT : STYLE_ACCENT,
				"%-7s", live_state(browser));
	for (enum page_kind kind = 0; kind < PAGE_COUNT; kind++) {
		bool related = (kind < VIEW_COUNT && shown < VIEW_COUNT) ||
			       (is_listing(kind) && is_listing(shown));
		if (kind == shown)
			write_formatted(&pen, STYLE_BOLD, "[%s] ", names[kind]);
		else if (related && canvas->size.columns >= CRAMPED_COLUMNS)
			write_formatted(&pen, STYLE_PLAIN, " %s  ", names[kind]);
	}
	if (is_listing(shown))
		screen_write_name(&pen, STYLE_BOLD, browser->annotated.name);
	else if (shown < VIEW_COUNT && has_warnings(browser))
		screen_write(&pen, STYLE_WARM, " ? shows warnings");
}

/* Whether a page's main figure is the total, rather than the self weight. */
static bool leads_with_total(const struct browser *browser)
{
	if (is_listing(browser->shown))
		return browser->hot_by_total;
	return is_tree(browser->shown) || browser->by_total;
}

static void write_share(const struct canvas *canvas, struct pen *pen, uint64_t weight)
{
	write_right(pen, share_style(weight, canvas->whole),
		    weight ? format_share(weight, canvas->whole).text : "", SHARE_WIDTH);
}

/* Without an entry, their headings. */
static void write_figures(const struct canvas *canvas, struct pen *pen, const struct entry *entry)
{
	const struct browser *browser = canvas->browser;
	enum page_kind kind = browser->shown;
	if (kind == PAGE_EVENTS || kind == PAGE_HELP)
		return;
	bool single = kind == PAGE_THREADS || kind == PAGE_BOTTOM_UP;
	bool total = leads_with_total(browser);
	int shares = single || canvas->size.columns < CRAMPED_COLUMNS ? 1 : 2;
	for (int i = 0; i < shares; i++) {
		bool is_total = total == !i;
		const char *heading = is_total ? "Total" : "Self";
		if (entry)
			write_share(canvas, pen, is_total ? entry->total : entry->self);
		else
			write_right(pen, STYLE_BOLD, single ? "Share" : heading, SHARE_WIDTH);
	}
	if (canvas->size.columns >= ROOMY_COLUMNS && canvas->unit && !is_listing(kind)) {
		uint64_t weight = !entry ? 0 : total ? entry->total : entry->self;
		const char *heading = strcmp(canvas->unit, "ns") == 0 ? "Time" : "Count";
		if (entry)
			write_right(pen, STYLE_PLAIN,
				    weight ? format_weight(weight, canvas->unit).text : "",
				    WEIGHT_WIDTH);
		else
			write_right(pen, STYLE_BOLD, heading, WEIGHT_WIDTH);
	}
	screen_pad(pen, pen->column + COLUMN_GAP);
}

static void paint_headings(const struct canvas *canvas, struct pen pen)
{
	static const char *const subjects[] = {"Function",
					       "Function, and what it calls",
					       "Function, and its callers",
					       "Thread",
					       "Event",
					       " Line",
					       "Address",
					       ""};
	write_figures(canvas, &pen, NULL);
	screen_write(&pen, STYLE_BOLD, subjects[canvas->browser->shown]);
}

static void write_branch(const struct canvas *canvas, struct pen *pen, const struct entry *entry)
{
	static const char *const marks[2][2] = {{"+ ", "- "}, {"▸ ", "▾ "}};
	uint32_t level = entry->depth - MIN(entry->depth, canvas->least_depth);
	screen_pad(pen, pen->column + canvas->indent * MIN(level, canvas->levels));
	if (entry->depth < canvas->least_depth || level > canvas->levels)
		write_formatted(pen, STYLE_DIM, "%u: ", entry->depth);
	bool parent = outline_has_children(canvas->outline, entry);
	screen_write(pen, STYLE_PLAIN, parent ? marks[screen_is_unicode()][entry->open] : "  ");
}

static void write_line(const struct canvas *canvas, struct pen *pen, enum style style,
		       const struct tt_listing_line *line)
{
	if (canvas->browser->shown == PAGE_INSTRUCTIONS)
		write_formatted(pen, STYLE_DIM, "%7" PRIx64 "  ", line->address);
	else
		write_formatted(pen, STYLE_DIM, "%*u  ", LINE_NUMBER_WIDTH, line->line);
	screen_write_from(pen, style, line->text, canvas->browser->shift);
}

/* What the last column says. To be freed; NULL for nothing. */
static char *detail_of(const struct browser *browser, const struct entry *entry)
{
	if (!is_listing(browser->shown))
		return entry->module ? strdup(entry->module) : NULL;
	const struct tt_listing_line *line = entry->line;
	char *text;
	if (browser->shown == PAGE_SOURCE || !line->file || !line->line ||
	    asprintf(&text, "%s:%u%s%s", basename(line->file), line->line, line->inlined ? " " : "",
		     line->inlined ?: "") < 0)
		return NULL;
	return text;
}

static void paint_entry(const struct canvas *canvas, struct pen pen, const struct entry *entry)
{
	enum page_kind kind = canvas->browser->shown;
	bool found = canvas->search && *canvas->search && strcasestr(entry->name, canvas->search);
	enum style style = found ? STYLE_ACCENT : STYLE_PLAIN;
	if (kind != PAGE_HELP)
		screen_write(&pen, STYLE_PLAIN, pen.selected ? ">" : " ");
	write_figures(canvas, &pen, entry);
	if (canvas->detail_width)
		pen.end -= canvas->detail_width + COLUMN_GAP;
	if (is_tree(kind))
		write_branch(canvas, &pen, entry);
	if (is_listing(kind) && entry->line)
		write_line(canvas, &pen, style, entry->line);
	else
		screen_write_name(&pen, is_listing(kind) ? STYLE_BOLD : style, entry->name);
	if (is_tree(kind) && entry->cycle)
		screen_write(&pen, STYLE_DIM, " (recursive)");
	if (kind == PAGE_SOURCE && entry->line && entry->line->inlined && entry->total)
		write_formatted(&pen, STYLE_DIM, "  (inlined: %s)", entry->line->inlined);
	pen.end = canvas->size.columns;
	screen_pad(&pen, pen.end - canvas->detail_width);
	char *detail = detail_of(canvas->browser, entry);
	(is_listing(kind) ? screen_write : screen_write_name)(&pen, STYLE_DIM, detail ?: "");
	free(detail);
	screen_pad(&pen, pen.end);
}

static const char *why_empty(const struct browser *browser)
{
	if (!browser->profile)
		return browser->ended ? "There were no samples." : "Collecting samples...";
	if (is_listing(browser->shown))
		return "There is nothing to list.";
	return browser->live ? "No samples in the last ten seconds." : "There are no samples.";
}

static void paint_rows(struct canvas *canvas, size_t top, size_t height)
{
	const struct outline *outline = canvas->outline;
	if (!outline->row_count) {
		struct pen pen = pen_at(canvas, top);
		screen_write(&pen, STYLE_PLAIN, why_empty(canvas->browser));
		return;
	}
	size_t columns = canvas->size.columns;
	size_t end = MIN(outline->first_shown + height, outline->row_count);
	for (size_t row = outline->first_shown; columns >= ROOMY_COLUMNS && row < end; row++) {
		char *detail = detail_of(canvas->browser, &outline->entries[outline->rows[row]]);
		size_t width = MIN(screen_width_of(detail ?: ""), columns / 4);
		canvas->detail_width = MAX(canvas->detail_width, width);
		free(detail);
	}
	/* A deep tree slides left, so that the names around the cursor have room. */
	uint32_t depth = outline_current(outline)->depth;
	canvas->indent = columns < WIDE_COLUMNS ? 1 : 2;
	canvas->levels = (uint32_t)(columns / 5 / canvas->indent + 1);
	uint32_t step = canvas->levels / 2 + 1;
	if (depth >= canvas->levels)
		canvas->least_depth = ((depth - canvas->levels) / step + 1) * step;
	for (size_t row = outline->first_shown; row < end; row++) {
		struct pen pen = pen_at(canvas, top + row - outline->first_shown);
		pen.selected = row == outline->cursor;
		paint_entry(canvas, pen, &outline->entries[outline->rows[row]]);
	}
}

/* Each key and its meaning, the most needed first. */
static size_t list_keys(const struct browser *browser, const char *keys[][2])
{
	enum page_kind kind = browser->shown;
	bool typing = browser->typing;
	bool view = kind < VIEW_COUNT && !typing;
	bool listing = is_listing(kind) && !typing;
	const struct {
		bool applies;
		const char *key, *meaning;
	} all[MOST_KEYS] = {
		{typing, "Enter", "find"},
		{typing, "Esc", "cancel"},
		{!typing, "q", view ? "quit" : "back"},
		{!typing && kind != PAGE_HELP, "?", "help"},
		{view, "Enter", "annotate"},
		{!typing && (kind == PAGE_THREADS || kind == PAGE_EVENTS), "Enter", "choose"},
		{view, "Tab", "view"},
		{listing, "Tab", kind == PAGE_SOURCE ? "instructions" : "source"},
		{listing, ".", "next hottest"},
		{!typing, "/", "search"},
		{!typing && *browser->search, "n N", "next, previous"},
		{view, "t", "thread"},
		{view, "e", "event"},
		{view && browser->live, "p", browser->paused ? "resume" : "pause"},
		{view && kind == PAGE_FLAT, "s", "sort"},
		{view && is_tree(kind), "Right Left", "open, close"},
		{view && is_tree(kind), "+ -", "all below"},
		{listing, "Right Left", "scroll"},
	};
	size_t count = 0;
	for (size_t i = 0; i < MOST_KEYS; i++)
		if (all[i].applies) {
			keys[count][0] = all[i].key;
			keys[count++][1] = all[i].meaning;
		}
	return count;
}

static void paint_keys(const struct canvas *canvas, size_t top)
{
	const char *keys[MOST_KEYS][2];
	size_t count = list_keys(canvas->browser, keys);
	struct pen pen = pen_at(canvas, top);
	for (size_t i = 0; i < count; i++) {
		if (pen.column && pen.column + strlen(keys[i][0]) + strlen(keys[i][1]) >= pen.end)
			pen = pen_at(canvas, pen.row + 1);
		screen_write(&pen, STYLE_BOLD, keys[i][0]);
		write_formatted(&pen, STYLE_PLAIN, " %s  ", keys[i][1]);
	}
}

/* Draws upwards from the row before `bottom`, and returns how many rows it took. */
static size_t paint_remarks(const struct canvas *canvas, size_t bottom, size_t most)
{
	const struct browser *browser = canvas->browser;
	if (browser->typing) {
		struct pen pen = pen_at(canvas, bottom - MIN(bottom, 1));
		screen_write(&pen, STYLE_BOLD, "Search: ");
		screen_write_name(&pen, STYLE_PLAIN, browser->search);
		pen.selected = true;
		screen_write(&pen, STYLE_PLAIN, " ");
		return MIN(bottom, 1);
	}
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	if (!stream)
		return 0;
	if (browser->message)
		screen_print_wrapped(stream, browser->message);
	const char *note;
	for (size_t i = 0;
	     browser->annotation && (note = tt_annotation_note(browser->annotation, i)); i++)
		screen_print_wrapped(stream, note);
	if (browser->ended && browser->shown < VIEW_COUNT)
		screen_print_wrapped(stream, "The process has ended; these are its last samples.");
	fclose(stream);
	size_t rows = 0;
	for (const char *at = text; at && *at && rows < most; at++)
		rows += *at == '\n';
	char *rest = text;
	for (size_t row = bottom - rows; row < bottom; row++) {
		struct pen pen = pen_at(canvas, row);
		screen_write(&pen, STYLE_WARM, strsep(&rest, "\n"));
	}
	free(text);
	return rows;
}

/* Returns how many rows it took. */
static size_t paint_head(const struct canvas *canvas)
{
	if (canvas->size.rows < CRAMPED_ROWS)
		return 0;
	size_t row = 0;
	if (canvas->size.rows >= ROOMY_ROWS) {
		paint_title(canvas, pen_at(canvas, row++));
		paint_summary(canvas, pen_at(canvas, row++));
	}
	paint_tabs(canvas, pen_at(canvas, row++));
	struct pen pen = pen_at(canvas, row++);
	screen_pad(&pen, 1);
	paint_headings(canvas, pen);
	return row;
}

void browser_paint(struct browser *browser)
{
	/* Its lines are broken to fit the screen, which may have changed. */
	browser_empty_page(browser, PAGE_HELP);
	struct outline *outline = browser_outline(browser);
	struct canvas canvas = {browser, outline, screen_size(),
				.search = trimmed_copy(browser->search)};
	const struct tt_selection *selection =
		browser->pages[browser->shown].selection ?: browser->selection;
	if (selection) {
		canvas.whole = tt_selection_coverage(selection)->weight;
		canvas.unit = tt_selection_coverage(selection)->unit;
	}
	screen_erase();
	size_t top = paint_head(&canvas);
	size_t bottom = canvas.size.rows - (canvas.size.rows >= ROOMY_ROWS ? 2 : 1);
	paint_keys(&canvas, bottom);
	bottom -= paint_remarks(&canvas, bottom, (bottom - top + 1) / 2);
	browser->height = bottom - top;
	if (browser->height) {
		outline_scroll(outline, browser->height);
		paint_rows(&canvas, top, browser->height);
	}
	screen_show();
	free(canvas.search);
}
