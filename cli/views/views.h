/* Tables and trees, for people and as JSON. */
#pragma once

#include <ticktally/ranks.h>

#include "parse/arguments.h"
#include "print/json.h"
#include "print/terminal.h"

struct view {
	struct terminal terminal;
	const struct tt_coverage *coverage;
	size_t limit; /* Rows. */
};

/* The value of --limit, or else `usual`, where 0 and "all" give SIZE_MAX. Prints why when it
 * returns false. */
bool option_row_limit(const struct arguments *arguments, size_t option, size_t usual, size_t *rows);

/* Such as "3,012 samples: 3.02 s of cpu-clock in 3.10 s", a line on the filters, and one that
 * splits the weight between user and kernel mode. */
void view_print_heading(const struct view *view);
void view_explain_no_samples(const struct view *view);
/* A share of the selected weight, right-aligned in SHARE_WIDTH columns and coloured by size. */
void view_print_share(const struct view *view, uint64_t weight);
void view_print_line(const struct view *view, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void view_print_remark(const struct view *view, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

enum {
	DEFAULT_ROWS = 25,
	SHARE_WIDTH = 7,
	COLUMN_GAP = 2,
};

void table_print(const struct view *view, const struct tt_table *table, bool totals);
void table_write_json(struct json *json, const struct tt_table *table, size_t limit);

void spread_print(const struct view *view, const struct tt_spread_table *spread,
		  const struct tt_spread_opts *opts);
void spread_write_json(struct json *json, const struct tt_spread_table *spread,
		       const struct tt_spread_opts *opts, size_t limit);

struct tree_style {
	bool callers;
	bool expand; /* Show every frame of a long chain. */
};

/* Returns how many nodes the limit left out. */
size_t tree_print(const struct view *view, const struct tt_tree *tree, struct tree_style style);
void tree_write_json(struct json *json, const struct tt_tree *tree, bool callers, size_t limit);
