#include "unwind/rivals.h"

/* Where turns are seen to be this short, still shorter ones go unseen. */
#define SHORT_TURN TT_MILLISECOND
enum {
	SHORT_TURN_LOOKS = 3
};
/* This many short turns among the latest make a habit, which is then held against the caller. */
enum {
	HABIT = 4
};
#define GRUDGE TT_SECOND

static struct tt_rival *note_rival(struct tt_rivals *rivals, uint32_t node, struct tt_moment now)
{
	struct tt_rival *rival = rivals->all;
	for (size_t i = 1; i < TT_RIVAL_COUNT && rival->node != node; i++)
		if (rivals->all[i].node == node ||
		    rivals->all[i].changed.time < rival->changed.time)
			rival = &rivals->all[i];
	if (rival->node != node)
		*rival = (struct tt_rival){.node = node};
	if (rival->changes++) {
		rival->last_turn = now.time - rival->changed.time;
		bool is_short = rival->last_turn < SHORT_TURN ||
				now.look - rival->changed.look <= SHORT_TURN_LOOKS;
		rival->short_turns = (uint8_t)(rival->short_turns << 1 | is_short);
	}
	if (__builtin_popcount(rival->short_turns) >= HABIT)
		rival->quick_until = now.time + GRUDGE;
	rival->changed = now;
	return rival;
}

static bool descends_from(const struct tt_tree *tree, uint32_t node, uint32_t ancestor)
{
	while (node > ancestor)
		node = tt_tree_parent(tree, node);
	return node == ancestor;
}

void tt_rivals_note_change(struct tt_rivals *rivals, const struct tt_tree *tree, uint32_t before,
			   uint32_t after, struct tt_moment now)
{
	/* A parent's index is below its children's, so the higher of two cannot be shared. */
	uint32_t nodes[2] = {before, after};
	uint32_t last_unshared[2] = {before, after};
	while (nodes[0] != nodes[1]) {
		size_t higher = nodes[1] > nodes[0];
		last_unshared[higher] = nodes[higher];
		nodes[higher] = tt_tree_parent(tree, nodes[higher]);
	}
	/* Whoever takes a quick caller's place is no more to be trusted. */
	uint64_t quick_until = 0;
	for (const struct tt_rival *rival = rivals->all; rival < rivals->all + TT_RIVAL_COUNT;
	     rival++)
		if (rival->quick_until > TT_MAX(quick_until, now.time) &&
		    descends_from(tree, before, rival->node))
			quick_until = rival->quick_until;
	note_rival(rivals, last_unshared[0], now);
	struct tt_rival *successor = note_rival(rivals, last_unshared[1], now);
	successor->quick_until = TT_MAX(successor->quick_until, quick_until);
}

bool tt_rivals_outpace(const struct tt_rivals *rivals, const struct tt_tree *tree, uint32_t node,
		       uint64_t time, uint64_t lag)
{
	for (const struct tt_rival *rival = rivals->all; rival < rivals->all + TT_RIVAL_COUNT;
	     rival++) {
		bool look_was_late = rival->changes > 2 && lag > rival->last_turn / 2 &&
				     time < rival->changed.time + GRUDGE;
		if ((time < rival->quick_until || look_was_late) &&
		    descends_from(tree, node, rival->node))
			return true;
	}
	return false;
}
