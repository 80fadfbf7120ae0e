/* Two selections' call paths, labelled with the functions that they share. */
#pragma once

#include <ticktally/diff.h>

#include "analysis/diff_fairness.h"
#include "analysis/paths.h"
#include "analysis/statistics.h"

enum {
	TT_BEFORE,
	TT_AFTER,
	TT_SIDES
};

struct tt_diff_function {
	const char *name, *module;
	enum tt_module_kind kind;
	tt_string modules[TT_SIDES]; /* In `names`; 0 on a side that lacks it. */
	struct tt_sampled self[TT_SIDES], total[TT_SIDES];
	bool has_lines[TT_SIDES]; /* So what was inlined into it is known. */
	bool holds_callees;
};

struct tt_diff_side {
	const struct tt_selection *selection;
	struct tt_paths paths; /* Once matched, a label is an index into the diff's functions. */
	double *squares;       /* For each path: of the weights of the samples that end there. */
	struct tt_sampled all;
};

struct tt_diff_entry {
	struct tt_diff_row row;
	const struct tt_diff_function *function;
};

struct tt_diff {
	struct tt_diff_side sides[TT_SIDES];
	TT_VECTOR(struct tt_diff_function) functions;
	TT_VECTOR(struct tt_diff_entry) entries;
	struct tt_profile *names; /* Only its strings are used. */
	struct tt_diff_info info;
	const char *warnings[TT_DIFF_MOST_WARNINGS + 1];
	double row_score; /* How many standard deviations a row's interval reaches. */
};

TT_DEFINE_CLEANUP(struct tt_diff, tt_diff_close)

/* Makes the functions, and relabels both sides' paths. False when memory runs out. */
TT_MUST_CHECK bool tt_diff_match(struct tt_diff *diff);
/* Where one build inlined a callee and left no record of it, counts the callee for its caller in
 * the other too. Needs the weights, and leaves them out of date if it sets `changed`. */
TT_MUST_CHECK bool tt_diff_fold_inlined(struct tt_diff *diff, bool *changed);
/* The weight that one sample stands for among `part`, as far as their error goes. */
double tt_diff_grain(const struct tt_diff_side *side, struct tt_sampled part);
/* `weights` has an item for each side. */
struct tt_change tt_diff_change(const struct tt_diff *diff, const struct tt_sampled *weights,
				double score);
/* Removes what a compiler adds to the name of a clone, or to make a name unique. */
void tt_strip_clone_marks(char *name);
