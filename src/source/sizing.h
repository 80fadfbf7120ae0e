/* How large the rings and each sample's copy of the stack should be. */
#pragma once

#include "base/util.h"

struct tt_sizes {
	size_t ring;
	uint32_t stack_copy;
	bool follows_samples;
	bool has_small_gear; /* See gearbox.h. */
	uint32_t watermark;  /* The recorder wakes when this many bytes have arrived. */
};

/* For `rate` samples a second on each CPU, with at most `ring_limit` bytes for each ring.
 * `stack_copy` is the user's choice, or 0. False when no useful ring fits. */
bool tt_sizes_choose(double rate, size_t ring_limit, uint32_t stack_copy, struct tt_sizes *sizes);
/* Spends memory, where the limit allows, on fewer wake-ups. */
void tt_sizes_lengthen_batches(size_t ring_limit, struct tt_sizes *sizes);
