/* Callers that take turns above the same deep frames. A later look at the stack tells who made
 * the call only if their turns are long, compared with the time between two looks. */
#pragma once

#include "unwind/tree.h"

enum {
	TT_RIVAL_COUNT = 32,
	TT_TURNS_KEPT = 8
};

struct tt_rival {
	uint32_t node; /* The outermost frame that it does not share with the other caller. */
	uint32_t changes;
	uint64_t changed_at;
	uint64_t turns[TT_TURNS_KEPT]; /* The times between its latest changes. */
};

/* All zeros is none. */
struct tt_rivals {
	struct tt_rival all[TT_RIVAL_COUNT];
};

/* The same place on the stack was seen as node `before`, and at `time` as node `after`. */
void tt_rivals_note_change(struct tt_rivals *rivals, const struct tt_tree *tree, uint32_t before,
			   uint32_t after, uint64_t time);
/* Whether, around `time`, a caller of `node` could come and go unseen between two looks that lay
 * `gap` apart. */
bool tt_rivals_outpace(const struct tt_rivals *rivals, const struct tt_tree *tree, uint32_t node,
		       uint64_t time, uint64_t gap);
