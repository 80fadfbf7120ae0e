/* Puts taps on the threads of processes that are running already. */
#pragma once

#include "source/lanes.h"

/* All zeros is the start. */
struct tt_attaching {
	struct tt_map covered;
	unsigned late_sweeps;
	uint64_t sweep_at; /* 0 when no more is due. */
};

/* Covers every thread of the request's processes but the calling one. The taps stay stopped. */
struct tt_error *tt_attach(struct tt_attaching *attaching, const struct tt_request *request,
			   struct tt_taps *taps, const struct tt_lanes *lanes);
/* Once the taps have started: covers the threads that slipped through, if `sweep_at` has come. */
struct tt_error *tt_attach_stragglers(struct tt_attaching *attaching,
				      const struct tt_request *request, struct tt_taps *taps,
				      const struct tt_lanes *lanes, uint64_t now);
