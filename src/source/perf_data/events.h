/* The events of a perf.data file, and which of them a record belongs to. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/vector.h"
#include "kernel/perf.h"

enum {
	TT_PERF_EVENT_LIMIT = 65536
};

struct tt_perf_event {
	struct perf_event_attr attr;
	uint64_t first_id; /* 0 when it has none. */
	/* In words, from the start and from the end; 0 when records have no time to go by. */
	size_t sample_time_at, trailer_time_at;
};

/* All zeros is an empty one. */
struct tt_perf_events {
	TT_VECTOR(struct tt_perf_event) all;
	struct tt_map by_id;
	/* In words, from a sample's start and from another record's end; 0 when there is no ID.
	 * All events agree on these, or they could not be told apart. */
	size_t sample_id_at, trailer_id_at;
	bool times_vary; /* A record's event must be found before its time can be. */
};

/* Reads an attr of any size and byte order. `ids` are 64 bits each. */
struct tt_error *tt_perf_events_add(struct tt_perf_events *events, struct tt_cursor attr,
				    struct tt_cursor ids);
void tt_perf_events_free(struct tt_perf_events *events);

/* For a whole record of the kernel's. TT_NONE when the file describes no such event. */
uint32_t tt_perf_event_of(const struct tt_perf_events *events, struct tt_cursor record);
/* The time by which it is ordered; 0 when it has none. */
uint64_t tt_perf_time_of(const struct tt_perf_events *events, struct tt_cursor record);
