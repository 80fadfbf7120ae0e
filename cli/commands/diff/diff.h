/* Showing the difference between two recordings. */
#pragma once

#include <ticktally/diff.h>

#include "print/quantity.h"

struct diff_view {
	const struct tt_diff *diff;
	const char *paths[2]; /* Old, then new. */
	const struct tt_coverage *coverage[2];
	size_t limit; /* Rows. */
	char **notes; /* Ends with NULL. */
	/* --fail-above. Without it, there are no checks. */
	double percent;
	struct tt_diff_check *checks;
	size_t check_count;
};

/* +12.3%, from 0.123. */
struct quantity format_growth(double fraction);
/* What the check found, in words, to be freed; NULL when memory runs out. */
char *diff_describe_check(const struct diff_view *view, const struct tt_diff_check *check);

void diff_print_text(const struct diff_view *view, FILE *stream);
void diff_print_markdown(const struct diff_view *view, FILE *stream);
void diff_print_json(const struct diff_view *view, FILE *stream);
