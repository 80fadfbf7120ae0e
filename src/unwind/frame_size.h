/* How far above its stack pointer a function keeps its frame pointer. */
#pragma once

#include "unwind/sites.h"

struct tt_measured_function {
	uint64_t start, length; /* In the process. */
	struct tt_frame_size frame;
};

/* For a site that has a table. What cannot be told is zero. */
struct tt_measured_function tt_measure_function(struct tt_sites *sites,
						const struct tt_visit *visit);
