/* The records of a perf.data file, or of each file in a directory, from bytes to delivery. */
#pragma once

#include "source/perf_data/delivery.h"
#include "source/perf_data/order.h"

struct tt_perf_streams {
	const char *name;
	struct tt_perf_data *data;
	struct tt_blocks blocks;
	TT_VECTOR(struct tt_perf_stream) all;
	struct tt_order order;
	struct tt_perf_delivery delivery;
	uint64_t round_end; /* The latest time before the last round's end. */
	uint64_t packed_size, unpacked_size;
};

void tt_perf_streams_start(struct tt_perf_streams *streams, struct tt_perf_data *data,
			   const char *name, const struct tt_sink *sink);
/* The records in `bytes`, and then those that `fd` gives, unless it is -1. */
TT_MUST_CHECK bool tt_perf_streams_add(struct tt_perf_streams *streams, struct tt_cursor bytes,
				       int fd);
struct tt_error *tt_perf_streams_deliver(struct tt_perf_streams *streams);
void tt_perf_streams_free(struct tt_perf_streams *streams);
