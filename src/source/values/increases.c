#include "source/values/increases.h"

#include "source/perf_record.h"

struct tt_group_copy {
	uint64_t stream;
	uint32_t next; /* Of the same thread. */
	TT_VECTOR(uint64_t) totals;
};

void tt_increases_free(struct tt_increases *increases)
{
	tt_vector_each(copy, &increases->copies)
		tt_vector_free(&copy->totals);
	tt_vector_free(&increases->copies);
	tt_vector_free(&increases->unused);
	tt_map_free(&increases->by_stream);
	tt_map_free(&increases->by_thread);
}

static struct tt_group_copy *copy_for(struct tt_increases *increases,
				      const struct tt_record *record)
{
	uint64_t stream = record->sample.stream_id;
	uint32_t index = tt_map_get(&increases->by_stream, stream);
	if (index != TT_NONE)
		return &increases->copies.items[index];
	index = increases->unused.count ? increases->unused.items[--increases->unused.count]
					: (uint32_t)increases->copies.count;
	if (!tt_vector_extend(&increases->copies, (size_t)index + 1) ||
	    !tt_map_put(&increases->by_stream, stream, index))
		return NULL;
	struct tt_group_copy *copy = &increases->copies.items[index];
	copy->stream = stream;
	copy->totals.count = 0;
	copy->next = tt_map_get(&increases->by_thread, record->tid);
	/* One that is not inherited may be a CPU's, which outlives the thread. */
	bool kept = !record->sample.attr->inherit ||
		    tt_map_put(&increases->by_thread, record->tid, index);
	return kept ? copy : NULL;
}

bool tt_increases_decode(struct tt_increases *increases, const struct tt_record *record,
			 const char *const *names, size_t count, const struct tt_value_sink *sink)
{
	struct tt_group_copy *copy = copy_for(increases, record);
	if (!copy || !tt_vector_extend(&copy->totals, count))
		return false;
	struct tt_cursor counters = record->sample.counters;
	size_t size = tt_perf_counter_size(record->sample.attr->read_format);
	tt_cursor_bytes(&counters, size);
	for (size_t i = 0; i < count && tt_cursor_left(&counters) >= size; i++) {
		struct tt_cursor counter = tt_cursor_slice(&counters, size);
		tt_give_number(
			sink, names[i], TT_VALUE_UNSIGNED,
			tt_perf_counter_rise(&copy->totals.items[i], tt_cursor_u64(&counter)));
	}
	return true;
}

bool tt_increases_forget(struct tt_increases *increases, uint32_t tid)
{
	uint32_t first = tt_map_get(&increases->by_thread, tid);
	if (first == TT_NONE)
		return true;
	tt_map_remove(&increases->by_thread, tid);
	uint32_t *oldest = &increases->retired[increases->exits++ % TT_COUNT(increases->retired)];
	uint32_t at = *oldest - 1;
	*oldest = first + 1;
	for (; at != TT_NONE; at = increases->copies.items[at].next) {
		tt_map_remove(&increases->by_stream, increases->copies.items[at].stream);
		if (!tt_vector_push(&increases->unused, at))
			return false;
	}
	return true;
}
