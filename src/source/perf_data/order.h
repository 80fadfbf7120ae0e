/* Puts records into time order where they lie. perf writes what it finds in each CPU's ring in
 * turn, so a file is a series of sorted runs, and these are merged. */
#pragma once

#include "source/perf_data/blocks.h"
#include "source/perf_data/events.h"

struct tt_run {
	uint64_t time;	 /* Of its first record. */
	uint64_t number; /* Records of one time keep the file's order. */
	struct tt_window window;
};

struct tt_order {
	struct tt_blocks *blocks;
	const struct tt_perf_events *events;
	TT_VECTOR(struct tt_run) heap;
	struct tt_run growing; /* Not in the heap yet. */
	uint64_t last_time;    /* In that run. */
	uint64_t run_count;
	struct tt_buffer *spent; /* It holds the record that was given last. */
};

/* `record` is whole, and lies in `buffer`. */
TT_MUST_CHECK bool tt_order_add(struct tt_order *order, struct tt_cursor record,
				struct tt_buffer *buffer, uint64_t time);
/* Gives the oldest record if it is no later than `limit`. It is valid until the next call. */
bool tt_order_next(struct tt_order *order, uint64_t limit, struct tt_cursor *record);
void tt_order_free(struct tt_order *order);

/* The size that the record at the start of these bytes claims; 0 if its header is not whole. */
static inline uint16_t tt_perf_size_of(struct tt_cursor bytes)
{
	tt_cursor_bytes(&bytes, offsetof(struct perf_event_header, size));
	return tt_cursor_u16(&bytes);
}
