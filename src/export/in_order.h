/* The selected samples that have weight, with each thread's in order of time, as viewers demand.
 * A recording is nearly in that order, so only the samples that come late are kept in memory. */
#pragma once

#include "analysis/selection.h"

struct tt_late_sample {
	struct tt_sample_entry sample;
	struct tt_cursor values;
	uint32_t value_count, arrival;
};

struct tt_thread_order {
	uint64_t latest;
	size_t next_late;
};

struct tt_in_order {
	bool weights_differ;

	const struct tt_selection *selection;
	struct tt_sample_decoder decoder, replay;
	bool held; /* The decoder's sample has yet to be given. */
	uint64_t given;
	struct tt_thread_order *threads;
	TT_VECTOR(struct tt_late_sample) late; /* By thread, then by time. */
};

/* False when memory runs out. It must be freed either way. */
TT_MUST_CHECK bool tt_in_order_start(struct tt_in_order *order,
				     const struct tt_selection *selection);
/* The next sample, whose values may be taken; NULL at the end. */
struct tt_sample_decoder *tt_in_order_next(struct tt_in_order *order);
void tt_in_order_free(struct tt_in_order *order);
