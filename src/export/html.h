/* What the page is made of. page/recording.js reads the columns. */
#pragma once

#include <ticktally/export.h>

#include "analysis/selection.h"
#include "export/printer.h"

/* The document without its data, ending with a NUL. cmake/Page.cmake makes it from page/. */
extern const unsigned char tt_page[];

/* The first is JSON, and the others are varints. */
enum tt_page_column {
	TT_PAGE_FACTS,
	TT_PAGE_FRAMES,	      /* A count, then function, file and line of each, outermost first. */
	TT_PAGE_PARENTS,      /* For each stack after the roots: how far back its parent is. */
	TT_PAGE_STACK_FRAMES, /* For the same: its frame. */
	/* The rest have a number for each sample. */
	TT_PAGE_TIMES,	/* Microseconds since the last, in zigzag. */
	TT_PAGE_STACKS, /* As from tt_rising_code. */
	TT_PAGE_THREADS,
	TT_PAGE_WEIGHTS,
	TT_PAGE_TRAITS, /* 1 if it waited, plus 2 if it is inferred, plus 4 for each own frame. */
	TT_PAGE_COLUMNS
};

/* Prints each column to its printer, and leaves the facts open. False when memory runs out. */
bool tt_page_fill(const struct tt_selection *selection, const char *const *notes, size_t note_count,
		  struct tt_printer *columns);
/* `more_facts` is JSON: members of an object, with a comma before each. */
struct tt_error *tt_page_write(const struct tt_selection *selection, const char *more_facts,
			       const struct tt_export_opts *opts, FILE *stream);
