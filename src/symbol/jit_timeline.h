/* Which of a profile's JIT loads held a frame's address at a given time. */
#pragma once

#include "profile/profile.h"

/* In the samples' microseconds; `last` is included. */
struct tt_era {
	uint64_t first, last;
};

struct tt_timeline;

/* For the frames that the profile has now. Sorts its loads. NULL when memory runs out. */
struct tt_timeline *tt_timeline_new(struct tt_profile *profile);
void tt_timeline_free(struct tt_timeline *timeline);

/* The load's index, or TT_NONE. Narrows `era` to times at which the answer is the same. */
uint32_t tt_timeline_find(const struct tt_timeline *timeline, uint32_t frame, uint64_t microseconds,
			  struct tt_era *era);
