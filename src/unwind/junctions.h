/* The places on one thread's stack that have been seen with their callers. */
#pragma once

#include "unwind/tree.h"

struct tt_junctions {
	struct tt_map nodes;
};

/* A sample's outermost frames, which another stack must share to be joined. */
struct tt_overlap {
	uint64_t first_key, last_key;
	uint64_t hash;
	uint32_t length;
};

/* Notes the steps, whose nodes are set, up to the first that was noted before. */
TT_MUST_CHECK bool tt_junctions_note(struct tt_junctions *junctions, struct tt_step *steps,
				     size_t count);
/* Whether the first of these steps has been seen with the callers that it has here. */
bool tt_junctions_know(const struct tt_junctions *junctions, const tt_steps *steps);

struct tt_overlap tt_overlap_of(struct tt_tree *tree, const struct tt_step *first,
				const struct tt_step *end);
/* Whether the overlap's last frame has had several chains of callers. */
bool tt_junctions_contest(const struct tt_junctions *junctions, const struct tt_overlap *overlap);
/* That frame's node in a stack that has the whole overlap in the same place, or TT_NONE. */
uint32_t tt_junctions_join(const struct tt_junctions *junctions, const struct tt_tree *tree,
			   const struct tt_overlap *overlap);
