/* The tables of stacks, frames, functions and strings that a Firefox profile's threads share.
 * They hold only what the samples use. */
#pragma once

#include "analysis/selection.h"
#include "export/printer.h"

/* Gives keys the numbers from 0 on, as they come. */
struct tt_numbering {
	struct tt_map index;
	TT_VECTOR(uint64_t) keys;
};

struct tt_firefox_stack {
	uint32_t prefix, frame;
};

/* Running out of memory is noted in the printer. */
struct tt_firefox_tables {
	const struct tt_profile *profile;
	struct tt_printer *out;
	TT_VECTOR(struct tt_firefox_stack) stacks;
	uint32_t *row_of_stack;	    /* For each of the profile's stacks that has samples. */
	struct tt_map waiting_rows; /* By the row of the same stack when running. */
	tt_string *files;	    /* By label. */
	struct tt_numbering frames, labels, modules, sources, strings;
};

/* False when memory runs out. They must be freed either way. */
TT_MUST_CHECK bool tt_firefox_tables_start(struct tt_firefox_tables *tables,
					   const struct tt_selection *selection,
					   struct tt_printer *out);
/* The row of a selected sample's stack. */
uint32_t tt_firefox_stack(struct tt_firefox_tables *tables, uint32_t stack, bool waiting);
/* The text must outlive the tables. */
uint32_t tt_firefox_string(struct tt_firefox_tables *tables, const char *text);
/* The value of `meta.categories`. */
void tt_firefox_print_categories(struct tt_printer *out);
/* The members `shared` and `libs`, once nothing more will be added. */
void tt_firefox_print_tables(struct tt_firefox_tables *tables);
void tt_firefox_tables_free(struct tt_firefox_tables *tables);

/* A table is an object with an array for each column. */
struct tt_firefox_column {
	const char *name;
	void (*print)(void *context, size_t row); /* Called for each row in turn. */
	const char *constant;			  /* Every row's value, if there is no `print`. */
};

/* Prints a table's members. The columns end with one that has no name. */
void tt_firefox_print_columns(struct tt_printer *out, size_t length,
			      const struct tt_firefox_column *columns, void *context);
