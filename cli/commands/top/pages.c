#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "commands/top/browser.h"
#include "commands/top/screen.h"
#include "print/formatted.h"
#include "print/notes.h"

/* At first, the top-down view is open wherever a branch has this part of the weight. */
enum {
	OPEN_AT_ONE_IN = 10
};

void browser_say(struct browser *browser, const char *format, ...)
{
	free(browser->message);
	browser->message = FORMATTED_ARGUMENTS(format);
}

void browser_say_error(struct browser *browser, struct tt_error *error)
{
	if (!error)
		return;
	const char *remedy = tt_error_remedy(error);
	browser_say(browser, "%s%s%s", tt_error_cause(error), *remedy ? "; " : "", remedy);
	tt_error_free(error);
}

static struct tt_error *select_samples(const struct browser *browser, const char *thread,
				       struct tt_selection **selection)
{
	struct tt_selection_opts opts = {.size = sizeof(opts),
					 .event = browser->event,
					 .conditions = &(struct tt_condition){"thread", thread},
					 .condition_count = thread != NULL};
	return tt_selection_open(browser->profile, &opts, selection);
}

static bool open_table(struct browser *browser, struct page *page,
		       const struct tt_selection *selection, const char *key)
{
	struct tt_table_opts opts = {
		.size = sizeof(opts), .key = key, .by_total = browser->by_total};
	browser_say_error(browser, tt_table_open(selection, &opts, &page->table));
	return page->table && outline_reserve(&page->outline, tt_table_count(page->table) + 1);
}

static void add_rows(struct page *page)
{
	for (size_t i = 0; i < tt_table_count(page->table); i++) {
		const struct tt_row *row = tt_table_row(page->table, i);
		outline_add(&page->outline, (struct entry){row->name, row->module, row->module_path,
							   .tid = row->tid, .self = row->self,
							   .total = row->total});
	}
}

static void fill_flat(struct browser *browser, struct page *page)
{
	if (browser->selection && open_table(browser, page, browser->selection, NULL))
		add_rows(page);
}

static void fill_threads(struct browser *browser, struct page *page)
{
	if (browser->profile)
		browser_say_error(browser, select_samples(browser, NULL, &page->selection));
	if (!page->selection || !open_table(browser, page, page->selection, "thread"))
		return;
	uint64_t weight = tt_selection_coverage(page->selection)->weight;
	outline_add(&page->outline, (struct entry){"All threads", .self = weight, .total = weight});
	add_rows(page);
}

static void fill_events(struct browser *browser, struct page *page)
{
	if (browser->profile)
		browser_say_error(browser, select_samples(browser, NULL, &page->selection));
	if (!page->selection)
		return;
	const struct tt_coverage *coverage = tt_selection_coverage(page->selection);
	if (!coverage->event_names || !outline_reserve(&page->outline, coverage->other_events + 1))
		return;
	for (size_t i = 0; i <= coverage->other_events; i++) {
		outline_add(&page->outline, (struct entry){coverage->event_names[i]});
		if (strcmp(coverage->event_names[i], coverage->event) == 0)
			page->outline.cursor = i;
	}
}

static void fill_tree(struct browser *browser, struct page *page)
{
	if (!browser->selection)
		return;
	struct tt_tree_opts opts = {.size = sizeof(opts),
				    .callers = browser->shown == PAGE_BOTTOM_UP,
				    .fold_recursion = true};
	browser_say_error(browser, tt_tree_open(browser->selection, &opts, &page->tree));
	if (!page->tree || !outline_reserve(&page->outline, tt_tree_count(page->tree)))
		return;
	uint64_t heavy = tt_selection_coverage(browser->selection)->weight / OPEN_AT_ONE_IN;
	for (size_t i = 0; i < tt_tree_count(page->tree); i++) {
		const struct tt_tree_node *node = tt_tree_node(page->tree, i);
		bool open = !page->visited && !opts.callers && node->total >= heavy;
		outline_add(&page->outline,
			    (struct entry){node->name, node->module, node->module_path,
					   .cycle = node->cycle, .self = node->self,
					   .total = node->total, .depth = node->depth,
					   .parent = node->parent, .end = node->end, .open = open});
	}
}

static void fill_listing(struct browser *browser, struct page *page)
{
	bool source = browser->shown == PAGE_SOURCE;
	enum tt_listing_kind kind = source ? TT_LISTING_SOURCE : TT_LISTING_INSTRUCTIONS;
	size_t count = 0;
	while (tt_annotation_line(browser->annotation, kind, count))
		count++;
	if (!outline_reserve(&page->outline, 2 * count))
		return;
	const char *file = "";
	for (size_t i = 0; i < count; i++) {
		const struct tt_listing_line *line =
			tt_annotation_line(browser->annotation, kind, i);
		if (source && line->file && strcmp(line->file, file) != 0) {
			file = line->file;
			outline_add(&page->outline, (struct entry){file});
		}
		outline_add(&page->outline,
			    (struct entry){line->text, .line = line, .self = line->self,
					   .total = line->total});
	}
}

static void print_help(const struct browser *browser, FILE *stream)
{
	static const char *const keys[] = {
		"1 2 3, Tab    Flat, top-down and bottom-up views",
		"Up Down, k j  Move; also PgUp, PgDn, Home or g, End or G",
		"Right, l      Open a branch; in a listing, scroll sideways",
		"Left, h       Close a branch, or go to the one above",
		"Space         Open or close a branch",
		"+ -           Open or close a branch and all below it",
		"Enter         Annotate the function; there, Tab gives source or instructions",
		".             Go to a listing's next hottest line",
		"/ n N         Search, also in closed branches; next match; previous match",
		"t e           Choose a thread, or an event",
		"s             Sort the flat view by self or by total",
		"p             Pause or resume a live profile",
		"Esc           Go back; in a view, drop the search and then the thread",
		"q             Go back; in a view, quit",
		"",
		"Self is spent in a function's own code; total includes what it calls.",
		"",
	};
	for (size_t i = 0; i < COUNT(keys); i++)
		screen_print_wrapped(stream, keys[i]);
	char **notes =
		browser->selection ? notes_list(tt_selection_coverage(browser->selection)) : NULL;
	for (size_t i = 0; notes && notes[i]; i++)
		screen_print_wrapped(stream, notes[i]);
	notes_free(notes);
}

static void fill_help(struct browser *browser, struct page *page)
{
	size_t size;
	FILE *stream = open_memstream(&page->text, &size);
	if (!stream)
		return;
	print_help(browser, stream);
	if (fclose(stream) != 0 || !outline_reserve(&page->outline, size))
		return;
	for (char *rest = page->text; rest && *rest;)
		outline_add(&page->outline, (struct entry){strsep(&rest, "\n")});
}

struct outline *browser_outline(struct browser *browser)
{
	static void (*const fill[])(struct browser *, struct page *) = {
		[PAGE_FLAT] = fill_flat,
		[PAGE_TOP_DOWN] = fill_tree,
		[PAGE_BOTTOM_UP] = fill_tree,
		[PAGE_THREADS] = fill_threads,
		[PAGE_EVENTS] = fill_events,
		[PAGE_SOURCE] = fill_listing,
		[PAGE_INSTRUCTIONS] = fill_listing,
		[PAGE_HELP] = fill_help,
	};
	struct page *page = &browser->pages[browser->shown];
	if (page->filled)
		return &page->outline;
	fill[browser->shown](browser, page);
	outline_settle(&page->outline);
	page->filled = true;
	page->visited |= page->outline.count > 0;
	return &page->outline;
}

void browser_empty_page(struct browser *browser, enum page_kind kind)
{
	struct page *page = &browser->pages[kind];
	if (!page->filled)
		return;
	outline_empty(&page->outline);
	tt_table_close(page->table);
	tt_tree_close(page->tree);
	tt_selection_close(page->selection);
	free(page->text);
	*page = (struct page){page->outline, .visited = page->visited};
}

void browser_go_back(struct browser *browser)
{
	for (enum page_kind kind = VIEW_COUNT; kind < PAGE_COUNT; kind++)
		browser_empty_page(browser, kind);
	outline_free(&browser->pages[PAGE_SOURCE].outline);
	outline_free(&browser->pages[PAGE_INSTRUCTIONS].outline);
	tt_annotation_close(browser->annotation);
	browser->annotation = NULL;
	browser->shift = 0;
	browser->shown = browser->view;
}

static void drop_selection(struct browser *browser)
{
	browser_go_back(browser);
	for (enum page_kind kind = 0; kind < VIEW_COUNT; kind++)
		browser_empty_page(browser, kind);
	tt_selection_close(browser->selection);
	browser->selection = NULL;
}

struct tt_error *browser_select(struct browser *browser)
{
	drop_selection(browser);
	return browser->profile ? select_samples(browser, browser->thread, &browser->selection)
				: NULL;
}

void browser_take(struct browser *browser, struct tt_profile *profile)
{
	drop_selection(browser);
	tt_profile_close(browser->profile);
	browser->profile = profile;
}

static uint64_t heat(const struct browser *browser, const struct entry *entry)
{
	return browser->hot_by_total ? entry->total : entry->self;
}

void browser_go_to_hot_line(struct browser *browser, bool next)
{
	struct outline *outline = browser_outline(browser);
	const struct entry *current = outline_current(outline);
	const struct entry *hottest = current;
	const struct entry *cooler = NULL;
	for (uint32_t i = 0; i < outline->count; i++) {
		const struct entry *entry = &outline->entries[i];
		uint64_t weight = heat(browser, entry);
		if (weight > heat(browser, hottest) ||
		    (weight == heat(browser, hottest) && entry < hottest))
			hottest = entry;
		bool follows = weight < heat(browser, current) ||
			       (weight == heat(browser, current) && entry > current);
		if (next && follows && weight > (cooler ? heat(browser, cooler) : 0))
			cooler = entry;
	}
	if (current)
		outline_reveal(outline, (uint32_t)((cooler ?: hottest) - outline->entries));
}

static bool has_source(const struct tt_annotation *annotation)
{
	const struct tt_listing_line *line;
	for (size_t i = 0; (line = tt_annotation_line(annotation, TT_LISTING_SOURCE, i)); i++)
		if (*line->text)
			return true;
	return false;
}

static bool has_instructions(const struct tt_annotation *annotation)
{
	const struct tt_listing_line *line =
		tt_annotation_line(annotation, TT_LISTING_INSTRUCTIONS, 0);
	return line && *line->text;
}

void browser_annotate(struct browser *browser)
{
	const struct entry *entry = outline_current(browser_outline(browser));
	if (!entry)
		return;
	if (!entry->module) {
		browser_say(browser, "%s is not a function.", entry->name);
		return;
	}
	bool has_path = entry->module_path && strchr(entry->module_path, '/');
	struct tt_annotation_opts opts = {sizeof(opts), entry->name,
					  has_path ? entry->module_path : entry->module,
					  browser->source_maps, browser->symfs};
	browser_say_error(browser,
			  tt_annotation_open(browser->selection, &opts, &browser->annotation));
	if (!browser->annotation)
		return;
	browser->annotated = *entry;
	/* A function that was picked for what it calls opens at its heaviest call. */
	if (browser->shown == PAGE_BOTTOM_UP)
		browser->hot_by_total = entry->depth;
	else if (browser->shown == PAGE_TOP_DOWN || browser->by_total)
		browser->hot_by_total = entry->self < entry->total / 2;
	else
		browser->hot_by_total = !entry->self;
	for (browser->shown = PAGE_SOURCE; is_listing(browser->shown); browser->shown++)
		browser_go_to_hot_line(browser, false);
	browser->shown = has_source(browser->annotation) || !has_instructions(browser->annotation)
				 ? PAGE_SOURCE
				 : PAGE_INSTRUCTIONS;
}

void browser_free(struct browser *browser)
{
	browser_take(browser, NULL);
	for (enum page_kind kind = 0; kind < PAGE_COUNT; kind++)
		outline_free(&browser->pages[kind].outline);
	free(browser->event);
	free(browser->thread);
	free(browser->message);
}
