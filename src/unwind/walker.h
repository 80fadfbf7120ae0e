/* What the walk shares with its searches. */
#pragma once

#include "unwind/walk.h"

/* The state of one call to tt_walk_start or tt_walk_continue. */
struct tt_walker {
	struct tt_walk *walk;
	const struct tt_step *guide, *guide_end;
	const struct tt_mapping *mapping; /* The last one hit. */
	unsigned attempts_left;
};

static inline struct tt_step *tt_walk_last_step(const struct tt_walk *walk)
{
	return &walk->steps.items[walk->steps.count - 1];
}

/* Sets the step's site from its pc. */
enum tt_walk_end tt_walker_find_site(struct tt_walker *walker, struct tt_step *step);
/* Takes steps from the last one until the walk ends. */
enum tt_walk_end tt_walker_go_on(struct tt_walker *walker);
