/* What the browser shows. pages.c fills it, keys.c changes it and paint.c draws it. */
#pragma once

#include "commands/top/outline.h"

enum page_kind {
	/* The views. They follow a live profile, which the pages after them hold still. */
	PAGE_FLAT,
	PAGE_TOP_DOWN,
	PAGE_BOTTOM_UP,
	PAGE_THREADS,
	PAGE_EVENTS,
	PAGE_SOURCE,
	PAGE_INSTRUCTIONS,
	PAGE_HELP,
	PAGE_COUNT,
};

#define VIEW_COUNT PAGE_THREADS

struct page {
	struct outline outline;
	bool filled;
	bool visited; /* It has had rows before. */
	/* What owns the entries' text. */
	struct tt_selection *selection;
	struct tt_table *table;
	struct tt_tree *tree;
	char *text;
};

struct browser {
	const char *title;
	const char *const *source_maps;
	const char *symfs;
	bool live, paused, ended;

	struct tt_profile *profile;	/* NULL until the first live one. */
	struct tt_selection *selection; /* NULL too if the thread has no samples. */
	char *event, *thread;		/* Patterns, or NULL. */
	bool by_total;

	struct page pages[PAGE_COUNT];
	enum page_kind shown;
	enum page_kind view; /* The last view that was shown. */
	size_t height;	     /* Rows of the page that fit the screen. */

	struct tt_annotation *annotation;
	struct entry annotated;
	bool hot_by_total;
	size_t shift; /* Characters of a listing that are scrolled off to the left. */

	char search[128];
	bool typing;
	char *message; /* Until the next key. */
};

static inline bool is_tree(enum page_kind kind)
{
	return kind == PAGE_TOP_DOWN || kind == PAGE_BOTTOM_UP;
}

static inline bool is_listing(enum page_kind kind)
{
	return kind == PAGE_SOURCE || kind == PAGE_INSTRUCTIONS;
}

/* Takes a profile in place of the last. */
void browser_take(struct browser *browser, struct tt_profile *profile);
/* Applies `event` and `thread` to the profile. */
struct tt_error *browser_select(struct browser *browser);
/* The page that is shown, filled if need be. */
struct outline *browser_outline(struct browser *browser);
void browser_empty_page(struct browser *browser, enum page_kind kind);
/* Shows the current function's listing. */
void browser_annotate(struct browser *browser);
/* Goes to a listing's hottest line, or to the hottest after the current one. */
void browser_go_to_hot_line(struct browser *browser, bool next);
/* Returns to the view. */
void browser_go_back(struct browser *browser);
void browser_say(struct browser *browser, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Says it and frees it. NULL is nothing to say. */
void browser_say_error(struct browser *browser, struct tt_error *error);
void browser_free(struct browser *browser);

/* Returns false to quit. */
bool browser_press(struct browser *browser, int key);
void browser_paint(struct browser *browser);
