/* Callers that take turns above the same deep frames. A later look at the stack tells who made
 * the call only if their turns are long, compared with the time between two looks. */
#pragma once

#include "unwind/tree.h"

enum {
	TT_RIVAL_COUNT = 32
};

struct tt_moment {
	uint64_t time;
	uint64_t look; /* How many looks there have been. */
};

struct tt_rival {
	uint32_t node; /* The outermost frame that it does not share with the other caller. */
	uint32_t changes;
	uint8_t short_turns; /* A bit for each of the latest eight turns. */
	struct tt_moment changed;
	uint64_t last_turn;
	uint64_t quick_until;
};

/* All zeros is none. */
struct tt_rivals {
	struct tt_rival all[TT_RIVAL_COUNT];
};

/* One place on the stack was seen as node `before`, and now as node `after`. */
void tt_rivals_note_change(struct tt_rivals *rivals, const struct tt_tree *tree, uint32_t before,
			   uint32_t after, struct tt_moment now);
/* Whether a caller of `node` may have come or gone unseen between a sample at `time` and a look
 * `lag` later. */
bool tt_rivals_outpace(const struct tt_rivals *rivals, const struct tt_tree *tree, uint32_t node,
		       uint64_t time, uint64_t lag);
