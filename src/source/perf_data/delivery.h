/* Turns the kernel's records in a perf.data file into ours. */
#pragma once

#include "source/perf_data/perf_data.h"

struct tt_perf_delivery {
	struct tt_perf_data *data;
	const struct tt_sink *sink;
	/* The last reading of each counter that samples carry. */
	TT_VECTOR(uint64_t) totals;
	struct tt_map totals_by_counter;
};

struct tt_error *tt_perf_deliver(struct tt_perf_delivery *delivery, struct tt_cursor bytes);
void tt_perf_delivery_free(struct tt_perf_delivery *delivery);
