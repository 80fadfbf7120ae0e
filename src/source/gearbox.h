/* When to have the kernel copy little stack. Small records let a ring hold longer batches, and
 * fewer wake-ups are most of what a shallow program costs the recorder. */
#pragma once

#include "base/util.h"

enum {
	TT_SMALL_COPY = 16 * 1024 - 512
};

/* All zeros is the start: the full copy. */
struct tt_gearbox {
	bool small;
	unsigned regrets; /* How often the small copy has proved too small. */
	uint64_t calm_since;
};

/* `depth` is the most bytes of stack that a sample has needed since the last call. Returns
 * whether the small copy should be in use. */
bool tt_gearbox_choose(struct tt_gearbox *gearbox, uint64_t depth, uint64_t now);
