/* Call paths: the stacks with inlined calls spelt out, merged wherever their functions agree. */
#pragma once

#include "analysis/selection.h"

/* A label is a function's index, or one of these counted on from the last function. */
enum {
	TT_LABEL_CUT,
	TT_LABEL_NO_STACK,
	TT_EXTRA_LABELS
};

/* Path 0 is the root and has no label. A parent has a lower index than its children. */
struct tt_path {
	uint32_t parent, label;
	uint64_t self, total;
	uint32_t cycle;	      /* See struct tt_tree_node. */
	uint32_t first_child; /* Most paths have no other, so only the others are in the index. */
};

struct tt_paths {
	TT_VECTOR(struct tt_path) nodes;
	struct tt_map index;
	/* Wherever a run of labels is followed by the same run, one is kept, so that no path loses
	 * a label. A child may then be an ancestor. */
	bool folds_recursion;
};

const char *tt_label_name(const struct tt_profile *profile, uint32_t label);

/* These return false, TT_NONE or NULL when memory runs out. All start from empty paths. */
TT_MUST_CHECK bool tt_paths_start(struct tt_paths *paths);
uint32_t tt_paths_child(struct tt_paths *paths, uint32_t parent, uint32_t label);

/* Makes the paths of the stacks that have `weights`, and returns each such stack's path, to be
 * freed. If `relabel` is given, it replaces each label, and may thereby merge some. */
uint32_t *tt_paths_build(struct tt_paths *paths, const struct tt_selection *selection,
			 const uint64_t *weights, const uint32_t *relabel);
/* For paths that were made without `folds_recursion`. Needs the totals, and sets them anew. */
TT_MUST_CHECK bool tt_paths_fold_recursion(struct tt_paths *paths);
/* Sets the totals from the self weights. */
void tt_paths_add_up(struct tt_paths *paths);

struct tt_path_place {
	uint32_t start, end; /* Of its subtree. Both are 0 for a path that is left out. */
};

/* Places the paths whose total is at least `least` in depth-first order, without the root.
 * Siblings go by label, or first by falling total. The result is to be freed. */
struct tt_path_place *tt_paths_order(const struct tt_paths *paths, uint64_t least, bool by_total);
void tt_paths_free(struct tt_paths *paths);
