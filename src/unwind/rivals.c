#include "unwind/rivals.h"

/* Turns below this are not trusted however close the looks were, as shorter ones go unseen. */
#define SHORTEST_TURN (1500 * TT_MICROSECOND)
#define RIVALRY_MEMORY TT_SECOND
/* This many short turns among the latest make a habit. */
enum {
	SHORT_TURNS = 4
};

static void note_rival(struct tt_rivals *rivals, uint32_t node, uint64_t time)
{
	struct tt_rival *rival = rivals->all;
	for (size_t i = 1; i < TT_RIVAL_COUNT && rival->node != node; i++)
		if (rivals->all[i].node == node || rivals->all[i].changed_at < rival->changed_at)
			rival = &rivals->all[i];
	if (rival->node == node)
		rival->turns[rival->changes++ % TT_TURNS_KEPT] = time - rival->changed_at;
	else
		*rival = (struct tt_rival){.node = node};
	rival->changed_at = time;
}

void tt_rivals_note_change(struct tt_rivals *rivals, const struct tt_tree *tree, uint32_t before,
			   uint32_t after, uint64_t time)
{
	/* A parent's index is below its children's, so the higher of two cannot be shared. */
	uint32_t nodes[2] = {before, after};
	uint32_t last_unshared[2] = {before, after};
	while (nodes[0] != nodes[1]) {
		size_t higher = nodes[1] > nodes[0];
		last_unshared[higher] = nodes[higher];
		nodes[higher] = tt_tree_parent(tree, nodes[higher]);
	}
	note_rival(rivals, last_unshared[0], time);
	note_rival(rivals, last_unshared[1], time);
}

static bool is_quick(const struct tt_rival *rival, uint64_t time, uint64_t gap)
{
	if (rival->changes < SHORT_TURNS || rival->changed_at + RIVALRY_MEMORY < time)
		return false;
	size_t short_turns = 0;
	for (size_t i = 0; i < TT_MIN(rival->changes, TT_TURNS_KEPT); i++)
		short_turns += rival->turns[i] < TT_MAX(2 * gap, SHORTEST_TURN);
	return short_turns >= SHORT_TURNS;
}

bool tt_rivals_outpace(const struct tt_rivals *rivals, const struct tt_tree *tree, uint32_t node,
		       uint64_t time, uint64_t gap)
{
	for (size_t i = 0; i < TT_RIVAL_COUNT; i++) {
		if (!is_quick(&rivals->all[i], time, gap))
			continue;
		uint32_t caller = node;
		while (caller > rivals->all[i].node)
			caller = tt_tree_parent(tree, caller);
		if (caller == rivals->all[i].node)
			return true;
	}
	return false;
}
