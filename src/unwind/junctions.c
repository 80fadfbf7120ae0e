#include "unwind/junctions.h"

enum {
	JUNCTION_LIMIT = 1 << 17,
	CONTEXT_FRAMES = 4
};
/* Set in the node of a place that has had others too. TT_NONE has it as well. */
#define CONTESTED (UINT32_C(1) << 31)

/* Of the place where `step` and its next callers lie. Interpreters reach one site and depth by
 * many paths, which a few frames of context tell apart. */
static uint64_t place_key(const struct tt_step *step, const struct tt_step *end)
{
	uint64_t key = step->sp;
	for (size_t left = TT_MIN((size_t)(end - step), CONTEXT_FRAMES); left; left--, step++)
		key = tt_hash_u64(key) ^ step->site;
	return key;
}

bool tt_junctions_note(struct tt_junctions *junctions, struct tt_step *steps, size_t count)
{
	if (junctions->nodes.count > JUNCTION_LIMIT + count)
		tt_map_clear(&junctions->nodes);
	for (struct tt_step *step = steps; step < steps + count && !step->noted; step++) {
		uint64_t key = place_key(step, steps + count);
		uint32_t known = tt_map_intern(&junctions->nodes, key, step->node);
		if (known == TT_NONE)
			return false;
		if (known != step->node)
			tt_map_probe(&junctions->nodes, key)->value |= CONTESTED;
		step->noted = true;
	}
	return true;
}

bool tt_junctions_know(const struct tt_junctions *junctions, const tt_steps *steps)
{
	uint64_t key = place_key(steps->items, steps->items + steps->count);
	return (tt_map_get(&junctions->nodes, key) & ~CONTESTED) == steps->items->node;
}

struct tt_overlap tt_overlap_of(struct tt_tree *tree, const struct tt_step *first,
				const struct tt_step *end)
{
	struct tt_overlap overlap = {.first_key = place_key(first, end),
				     .length = (uint32_t)(end - first)};
	overlap.last_key = place_key(end - TT_MIN(overlap.length, CONTEXT_FRAMES), end);
	for (const struct tt_step *step = first; step < end; step++)
		overlap.hash = tt_hash_u64(overlap.hash ^ tt_tree_frame(tree, step->site));
	return overlap;
}

bool tt_junctions_contest(const struct tt_junctions *junctions, const struct tt_overlap *overlap)
{
	uint32_t known = tt_map_get(&junctions->nodes, overlap->last_key);
	return known != TT_NONE && known & CONTESTED;
}

uint32_t tt_junctions_join(const struct tt_junctions *junctions, const struct tt_tree *tree,
			   const struct tt_overlap *overlap)
{
	uint32_t node = tt_map_get(&junctions->nodes, overlap->first_key);
	if (node & CONTESTED || tt_junctions_contest(junctions, overlap))
		return TT_NONE;
	uint64_t hash = 0;
	for (uint32_t left = overlap->length;; node = tt_tree_parent(tree, node)) {
		hash = tt_hash_u64(hash ^ tree->profile->stacks.items[node].frame);
		if (!--left)
			return hash == overlap->hash ? node : TT_NONE;
	}
}
