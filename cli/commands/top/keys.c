#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "commands/top/browser.h"
#include "commands/top/screen.h"
#include "parse/values.h"

enum {
	SHIFT_STEP = 8,
	CONTROL_U = 21,
};

static void find(struct browser *browser, bool backwards, uint32_t skip)
{
	char *text = trimmed_copy(browser->search);
	if (text && *text && !outline_find(browser_outline(browser), text, backwards, skip))
		browser_say(browser, "Nothing here has '%s'.", text);
	free(text);
}

static void type(struct browser *browser, int key)
{
	char *search = browser->search;
	size_t length = strlen(search);
	browser->typing = key != PRESS_ENTER && key != PRESS_ESCAPE;
	if (key == PRESS_ENTER) {
		find(browser, false, 0);
	} else if (key == PRESS_ESCAPE || key == CONTROL_U) {
		length = 0;
	} else if (key == PRESS_ERASE) {
		while (length && (search[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(browser->search)) {
		search[length++] = (char)key;
	}
	search[length] = '\0';
}

static void set_filter(struct browser *browser, char **filter, const char *pattern)
{
	free(*filter);
	*filter = pattern ? strdup(pattern) : NULL;
	browser_say_error(browser, browser_select(browser));
}

static void enter(struct browser *browser)
{
	const struct outline *outline = browser_outline(browser);
	const struct entry *entry = outline_current(outline);
	if (browser->shown < VIEW_COUNT) {
		browser_annotate(browser);
	} else if (entry && browser->shown == PAGE_EVENTS) {
		set_filter(browser, &browser->event, entry->name);
	} else if (entry && browser->shown == PAGE_THREADS) {
		char tid[16];
		snprintf(tid, sizeof(tid), "%u", entry->tid);
		const char *pattern = entry->tid ? tid : entry->name;
		set_filter(browser, &browser->thread, outline->cursor ? pattern : NULL);
	}
}

static void escape(struct browser *browser)
{
	if (browser->shown >= VIEW_COUNT)
		browser_go_back(browser);
	else if (*browser->search)
		*browser->search = '\0';
	else if (browser->thread)
		set_filter(browser, &browser->thread, NULL);
}

static void show(struct browser *browser, enum page_kind kind)
{
	if (kind < VIEW_COUNT)
		browser->view = kind;
	browser_go_back(browser);
	browser->shown = kind;
}

static void cycle(struct browser *browser, bool backwards)
{
	if (is_listing(browser->shown))
		browser->shown = browser->shown == PAGE_SOURCE ? PAGE_INSTRUCTIONS : PAGE_SOURCE;
	else
		show(browser, (browser->view + (backwards ? VIEW_COUNT - 1 : 1)) % VIEW_COUNT);
}

static void press_in_tree(struct outline *outline, int key)
{
	const struct entry *entry = outline_current(outline);
	if (!entry)
		return;
	bool parent = outline_has_children(outline, entry);
	if (key == PRESS_RIGHT && parent && entry->open)
		outline_move(outline, 1);
	else if (key == PRESS_LEFT && !(parent && entry->open) && entry->depth)
		outline_reveal(outline, entry->parent);
	else if (key == PRESS_RIGHT || key == PRESS_LEFT)
		outline_set_open(outline, key == PRESS_RIGHT, false);
	else if (key == ' ')
		outline_set_open(outline, !entry->open, false);
	else if (key == '+' || key == '-')
		outline_set_open(outline, key == '+', true);
}

static void press_in_listing(struct browser *browser, int key)
{
	if (key == PRESS_RIGHT)
		browser->shift += SHIFT_STEP;
	else if (key == PRESS_LEFT && browser->shift)
		browser->shift -= SHIFT_STEP;
	else if (key == '.')
		browser_go_to_hot_line(browser, true);
}

static void turn_page(struct outline *outline, ptrdiff_t rows)
{
	size_t before = outline->cursor;
	outline_move(outline, rows);
	size_t first = outline->first_shown + outline->cursor;
	outline->first_shown = first > before ? first - before : 0;
}

static void press_in_page(struct browser *browser, int key)
{
	struct outline *outline = browser_outline(browser);
	ptrdiff_t page = (ptrdiff_t)browser->height;
	if (key == PRESS_UP || key == PRESS_DOWN)
		outline_move(outline, key == PRESS_UP ? -1 : 1);
	else if (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN)
		turn_page(outline, key == PRESS_PAGE_UP ? -page : page);
	else if (key == PRESS_HOME || key == PRESS_END)
		outline_move(outline, (key == PRESS_HOME ? -1 : 1) * (ptrdiff_t)outline->row_count);
	else if (is_tree(browser->shown))
		press_in_tree(outline, key);
	else if (is_listing(browser->shown))
		press_in_listing(browser, key);
}

static int usual_spelling(int key)
{
	static const int synonyms[][2] = {
		{'k', PRESS_UP},    {'j', PRESS_DOWN}, {'h', PRESS_LEFT},
		{'l', PRESS_RIGHT}, {'g', PRESS_HOME}, {'G', PRESS_END},
		{'Q', 'q'},	    {'=', '+'},	       {PRESS_ERASE, PRESS_ESCAPE},
	};
	for (size_t i = 0; i < COUNT(synonyms); i++)
		if (synonyms[i][0] == key)
			return synonyms[i][1];
	return key;
}

bool browser_press(struct browser *browser, int key)
{
	free(browser->message);
	browser->message = NULL;
	if (browser->typing) {
		type(browser, key);
		return true;
	}
	key = usual_spelling(key);
	switch (key) {
	case 'q':
		if (browser->shown < VIEW_COUNT)
			return false;
		browser_go_back(browser);
		break;
	case '1' ... '3':
		show(browser, (enum page_kind)(key - '1'));
		break;
	case '\t':
	case PRESS_BACK_TAB:
		cycle(browser, key == PRESS_BACK_TAB);
		break;
	case 't':
		show(browser, PAGE_THREADS);
		break;
	case 'e':
		show(browser, PAGE_EVENTS);
		break;
	case '?':
		show(browser, PAGE_HELP);
		break;
	case '/':
		browser->typing = true;
		*browser->search = '\0';
		break;
	case 'n':
	case 'N':
		find(browser, key == 'N', 1);
		break;
	case 's':
		if (browser->shown == PAGE_FLAT) {
			browser->by_total = !browser->by_total;
			browser_empty_page(browser, PAGE_FLAT);
		}
		break;
	case 'p':
		browser->paused = browser->live && !browser->paused;
		break;
	case PRESS_ENTER:
		enter(browser);
		break;
	case PRESS_ESCAPE:
		escape(browser);
		break;
	default:
		press_in_page(browser, key);
	}
	return true;
}
