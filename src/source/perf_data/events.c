#include "source/perf_data/events.h"

#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
/* In the trailer of a record other than a sample. */
#define AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define AFTER_TIME (PERF_SAMPLE_ID | AFTER_ID | PERF_SAMPLE_IDENTIFIER)

static uint8_t mirrored(uint8_t byte)
{
	unsigned mirror = 0;
	for (unsigned bit = 0; bit < 8; bit++)
		mirror |= ((unsigned)byte >> bit & 1U) << (7 - bit);
	return (uint8_t)mirror;
}

static void swap_attr(struct perf_event_attr *attr)
{
	/* The width of each field, up to the last that we read. The flags are eight of one byte. */
	static const uint8_t widths[] = {4, 4, 8, 8, 8, 8, 1, 1, 1, 1, 1, 1,
					 1, 1, 4, 4, 8, 8, 8, 8, 4, 4, 8};
	uint8_t *field = (uint8_t *)attr;
	for (size_t i = 0; i < TT_COUNT(widths); field += widths[i++]) {
		if (widths[i] == 1)
			*field = mirrored(*field);
		for (uint8_t *low = field, *high = field + widths[i] - 1; low < high;) {
			uint8_t byte = *low;
			*low++ = *high;
			*high-- = byte;
		}
	}
	/* The one flag of two bits was mirrored with the rest. */
	unsigned precise = attr->precise_ip;
	attr->precise_ip = (precise >> 1 | precise << 1) & 3U;
}

static void place_ids(struct tt_perf_events *events, const struct perf_event_attr *attr)
{
	uint64_t fields = attr->sample_type;
	if (fields & PERF_SAMPLE_IDENTIFIER) {
		events->sample_id_at = events->trailer_id_at = 1;
	} else if (fields & PERF_SAMPLE_ID) {
		events->sample_id_at = 1 + tt_count_bits(fields & BEFORE_ID);
		events->trailer_id_at = 1 + tt_count_bits(fields & AFTER_ID);
	}
	if (!attr->sample_id_all)
		events->trailer_id_at = 0;
}

static void place_times(struct tt_perf_event *event)
{
	uint64_t fields = event->attr.sample_type;
	/* Where only samples have times, the file's order is the best there is. */
	if (!event->attr.sample_id_all || !(fields & PERF_SAMPLE_TIME))
		return;
	event->sample_time_at = 1 + tt_count_bits(fields & BEFORE_TIME);
	event->trailer_time_at = 1 + tt_count_bits(fields & AFTER_TIME);
}

struct tt_error *tt_perf_events_add(struct tt_perf_events *events, struct tt_cursor attr,
				    struct tt_cursor ids)
{
	uint32_t index = (uint32_t)events->all.count;
	if (index == TT_PERF_EVENT_LIMIT)
		return tt_error_remedied(tt_errorf(TT_ERR_LIMIT, "the recording has over %d events",
						   TT_PERF_EVENT_LIMIT),
					 "record fewer at a time");
	TT_TRY_ALLOC(tt_vector_extend(&events->all, (size_t)index + 1));
	struct tt_perf_event *event = &events->all.items[index];
	memcpy(&event->attr, attr.at, TT_MIN(tt_cursor_left(&attr), sizeof(event->attr)));
	if (attr.swap)
		swap_attr(&event->attr);
	place_times(event);
	if (!index)
		place_ids(events, &event->attr);
	uint64_t differences = event->attr.sample_type ^ events->all.items->attr.sample_type;
	events->times_vary |=
		differences & (BEFORE_TIME | PERF_SAMPLE_TIME) || differences & AFTER_TIME;
	while (tt_cursor_left(&ids) >= sizeof(uint64_t)) {
		uint64_t id = tt_cursor_u64(&ids);
		event->first_id = event->first_id ?: id;
		TT_TRY_ALLOC(tt_map_put(&events->by_id, id, index));
	}
	return NULL;
}

void tt_perf_events_free(struct tt_perf_events *events)
{
	tt_vector_free(&events->all);
	tt_map_free(&events->by_id);
}

static bool is_sample(struct tt_cursor record)
{
	return tt_cursor_u32(&record) == PERF_RECORD_SAMPLE;
}

static uint64_t word_from_start(struct tt_cursor record, size_t words)
{
	tt_cursor_bytes(&record, words * sizeof(uint64_t));
	return tt_cursor_u64(&record);
}

static uint64_t word_from_end(struct tt_cursor record, size_t words)
{
	tt_cursor_bytes(&record, tt_cursor_left(&record) - words * sizeof(uint64_t));
	return tt_cursor_u64(&record);
}

uint32_t tt_perf_event_of(const struct tt_perf_events *events, struct tt_cursor record)
{
	if (events->all.count < 2)
		return events->all.count ? 0 : TT_NONE;
	/* The records that perf makes up have an ID of 0, and the first event's layout. */
	if (is_sample(record)) {
		uint64_t id =
			events->sample_id_at ? word_from_start(record, events->sample_id_at) : 0;
		return id ? tt_map_get(&events->by_id, id) : 0;
	}
	uint32_t event = tt_map_get(&events->by_id, word_from_end(record, events->trailer_id_at));
	return event == TT_NONE || !events->trailer_id_at ? 0 : event;
}

uint64_t tt_perf_time_of(const struct tt_perf_events *events, struct tt_cursor record)
{
	uint32_t event = events->times_vary ? tt_perf_event_of(events, record) : 0;
	if (event >= events->all.count)
		return 0;
	const struct tt_perf_event *layout = &events->all.items[event];
	if (!layout->sample_time_at)
		return 0;
	uint64_t time = is_sample(record) ? word_from_start(record, layout->sample_time_at)
					  : word_from_end(record, layout->trailer_time_at);
	return time == UINT64_MAX ? 0 : time;
}
