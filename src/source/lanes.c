#include "source/lanes.h"

#include <errno.h>

#include "source/perf_record.h"

/* Leaves in `failure` the errno of a ring that could not be mapped, or 0. */
static struct tt_error *map_rings(struct tt_lanes *lanes, const struct tt_request *request,
				  const tt_cpu_list *cpus, const struct tt_sizes *sizes,
				  int *failure)
{
	*failure = 0;
	TT_TRY_ALLOC(tt_vector_reserve(&lanes->all, cpus->count));
	for (size_t i = 0; !*failure && i < cpus->count; i++) {
		struct tt_lane *lane = &lanes->all.items[lanes->all.count++];
		*lane = (struct tt_lane){.cpu = cpus->items[i], .doorbell.fd = -1};
		TT_TRY(tt_taps_open_holder(request, sizes, lane->cpu, &lane->fd));
		if (!tt_ring_map(&lane->ring, lane->fd, sizes->ring))
			*failure = errno;
	}
	return NULL;
}

struct tt_error *tt_lanes_open(struct tt_lanes *lanes, const struct tt_request *request,
			       double rate, struct tt_sizes *sizes)
{
	TT_AUTO_FREE tt_cpu_list cpus = {0};
	TT_TRY(tt_cpu_list_online(&cpus));
	size_t limit = tt_ring_size_limit(cpus.count);
	int failure = EPERM;
	/* The user's other processes may hold part of the allowance; only trying shows. */
	while ((failure == EPERM || failure == ENOMEM) &&
	       tt_sizes_choose(rate, limit, request->stack_copy, sizes)) {
		if (request->thrifty)
			tt_sizes_lengthen_batches(limit, sizes);
		TT_TRY(map_rings(lanes, request, &cpus, sizes, &failure));
		if (!failure)
			return NULL;
		tt_lanes_close(lanes);
		limit = sizes->ring / 2;
	}
	return tt_ring_refusal(failure);
}

void tt_lanes_close(struct tt_lanes *lanes)
{
	tt_vector_each(lane, &lanes->all) {
		tt_ring_unmap(&lane->ring);
		tt_doorbell_close(&lane->doorbell);
		tt_closep(&lane->fd);
		tt_map_free(&lane->heard);
	}
	tt_vector_free(&lanes->all);
}

/* Records lie in another core's cache. Of a sample, the start and the very end are always read. */
static void fetch_ahead(const struct tt_lane *lane)
{
	uint64_t following = lane->ring.tail + lane->next_size;
	if (following + lane->next_size > lane->visible)
		return;
	tt_ring_prefetch(&lane->ring, following, TT_MIN(lane->next_size, 12 * TT_CACHE_LINE));
	tt_ring_prefetch(&lane->ring, following + lane->next_size - TT_CACHE_LINE,
			 2 * TT_CACHE_LINE);
}

static bool has_next(const struct tt_lanes *lanes, struct tt_lane *lane)
{
	if (!lane->next_size && lane->ring.tail != lane->visible) {
		struct tt_cursor bytes = tt_ring_peek(&lane->ring);
		lane->next_size = tt_cursor_left(&bytes);
		fetch_ahead(lane);
		lane->next_tap = tt_taps_find(lanes->taps, bytes, &lane->next_id);
		if (lane->next_tap &&
		    tt_perf_record_parse(bytes, &lane->next_tap->attr, &lane->next))
			lane->next.event = lane->next_tap->event->index;
		else
			lane->next.kind = TT_RECORD_OTHER;
	}
	return lane->next_size;
}

/* The lane with the oldest record, or NULL once all that was due has been delivered. */
static struct tt_lane *oldest_lane(struct tt_lanes *lanes)
{
	struct tt_lane *oldest = NULL;
	bool any_due = false;
	tt_vector_each(lane, &lanes->all) {
		any_due |= lane->ring.tail < lane->due;
		if (has_next(lanes, lane) && (!oldest || lane->next.time < oldest->next.time))
			oldest = lane;
	}
	return any_due ? oldest : NULL;
}

static bool is_double(struct tt_lanes *lanes, struct tt_lane *lane)
{
	const struct tt_record *record = &lane->next;
	if (record->kind == TT_RECORD_EXIT)
		tt_vector_each(each, &lanes->all)
			for (uint32_t tap = 0; tap < lanes->taps->all.count; tap++)
				tt_map_remove(&each->heard, tt_pair(record->tid, tap));
	/* To hear twice of a mapping or a fork does no harm. */
	if (record->kind != TT_RECORD_SAMPLE && record->kind != TT_RECORD_SWITCH)
		return false;
	uint32_t tap = (uint32_t)(lane->next_tap - lanes->taps->all.items);
	uint32_t id = (uint32_t)lane->next_id & INT32_MAX;
	bool twice = tt_map_intern(&lane->heard, tt_pair(record->tid, tap), id) != id;
	lanes->saw_doubles |= twice;
	return twice;
}

struct tt_error *tt_lanes_drain(struct tt_lanes *lanes, const struct tt_sink *sink)
{
	/* Whatever caused a record of the first look, such as the mapping of its code on another
	 * CPU, was written before it, and so shows in the second. Nothing has to be held back. */
	tt_vector_each(lane, &lanes->all)
		lane->due = tt_ring_head(&lane->ring);
	tt_vector_each(lane, &lanes->all)
		lane->visible = tt_ring_head(&lane->ring);
	for (struct tt_lane *lane; (lane = oldest_lane(lanes));) {
		if (lane->next.kind == TT_RECORD_SAMPLE)
			lanes->last_sample_at = lane->next.time;
		else if (lane->next.kind == TT_RECORD_LOST)
			lanes->lost += lane->next.lost;
		if (!lanes->expects_doubles || !is_double(lanes, lane))
			TT_TRY(sink->take(sink->context, &lane->next));
		tt_ring_drop(&lane->ring, lane->next_size);
		lane->next_size = 0;
	}
	return NULL;
}
