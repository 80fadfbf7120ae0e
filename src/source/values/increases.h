/* Turns the running totals of a group's counters into what each gained since the last sample. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "source/record.h"
#include "source/values/sink.h"

/* All zeros is an empty one. */
struct tt_increases {
	struct tt_map by_stream; /* Each copy of a group counts by itself. */
	struct tt_map by_thread; /* The first of the copies that a thread inherited. */
	TT_VECTOR(struct tt_group_copy) copies;
	TT_VECTOR(uint32_t) unused;
	/* A sample can trail its thread's exit, so the copies are kept for some more exits.
	 * Each is an index plus one. */
	uint32_t retired[64];
	size_t exits;
};

void tt_increases_free(struct tt_increases *increases);
/* `names` are those of the counters after the leader. False when memory runs out. */
TT_MUST_CHECK bool tt_increases_decode(struct tt_increases *increases,
				       const struct tt_record *record, const char *const *names,
				       size_t count, const struct tt_value_sink *sink);
TT_MUST_CHECK bool tt_increases_forget(struct tt_increases *increases, uint32_t tid);
