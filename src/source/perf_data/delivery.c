#include "source/perf_data/delivery.h"

#include "source/perf_record.h"

#define LOST_TO_FILTER (1U << 15)

static struct tt_error *give(const struct tt_perf_delivery *delivery,
			     const struct tt_record *record)
{
	return delivery->sink->take(delivery->sink->context, record);
}

static uint64_t *total_of(struct tt_perf_delivery *delivery, uint64_t id,
			  const struct tt_record *record)
{
	/* Each thread's copy of an inherited counter counts by itself. */
	uint64_t key = record->sample.attr->inherit ? id ^ (uint64_t)record->tid << 32 : id;
	uint32_t index =
		tt_map_intern(&delivery->totals_by_counter, key, (uint32_t)delivery->totals.count);
	if (index == TT_NONE || !tt_vector_extend(&delivery->totals, (size_t)index + 1))
		return NULL;
	return &delivery->totals.items[index];
}

/* As in perf, a sample that carries counters is a sample of each one that has risen. */
static struct tt_error *give_readings(struct tt_perf_delivery *delivery, struct tt_record *record)
{
	uint64_t format = record->sample.attr->read_format;
	size_t size = tt_perf_counter_size(format);
	for (struct tt_cursor counters = record->sample.counters; tt_cursor_left(&counters);) {
		struct tt_cursor counter = tt_cursor_slice(&counters, size);
		uint64_t id = tt_perf_counter_id(counter, format);
		uint64_t total = tt_cursor_u64(&counter);
		record->event = tt_map_get(&delivery->data->events.by_id, id);
		if (record->event == TT_NONE) {
			delivery->data->omissions.strays++;
			continue;
		}
		uint64_t *last = total_of(delivery, id, record);
		TT_TRY_ALLOC(last);
		record->sample.period = tt_perf_counter_rise(last, total);
		if (record->sample.period)
			TT_TRY(give(delivery, record));
	}
	return NULL;
}

static struct tt_error *give_sample(struct tt_perf_delivery *delivery, struct tt_record *record)
{
	const struct perf_event_attr *attr = record->sample.attr;
	if (!(attr->sample_type & PERF_SAMPLE_TID))
		record->pid = record->tid = UINT32_MAX;
	if (attr->sample_type & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_ID)
		return give_readings(delivery, record);
	return give(delivery, record);
}

static struct tt_error *give_mapping(const struct tt_perf_delivery *delivery, uint16_t misc,
				     struct tt_record *record)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode >= PERF_RECORD_MISC_GUEST_KERNEL)
		return NULL;
	if (mode == PERF_RECORD_MISC_KERNEL)
		record->pid = UINT32_MAX;
	struct tt_raw_mapping *mapping = &record->mapping;
	const struct tt_build_id *listed = tt_perf_build_id(&delivery->data->facts, mapping->path);
	if (listed && !mapping->build_id.length)
		mapping->build_id = *listed;
	return give(delivery, record);
}

/* Some of the records that perf makes up lack the trailer that they should have. */
static bool parse(struct tt_cursor bytes, const struct perf_event_attr *attr,
		  struct tt_record *record)
{
	static const struct perf_event_attr bare;
	return tt_perf_record_parse(bytes, attr, record) ||
	       (record->kind != TT_RECORD_SAMPLE && tt_perf_record_parse(bytes, &bare, record));
}

struct tt_error *tt_perf_deliver(struct tt_perf_delivery *delivery, struct tt_cursor bytes)
{
	struct tt_perf_data *data = delivery->data;
	struct tt_cursor body = bytes;
	uint32_t type = tt_cursor_u32(&body);
	uint16_t misc = tt_cursor_u16(&body);
	tt_cursor_u16(&body);
	uint32_t event = tt_perf_event_of(&data->events, bytes);
	if (event == TT_NONE) {
		data->omissions.strays += type == PERF_RECORD_SAMPLE;
		return NULL;
	}
	struct tt_record record;
	if (!parse(bytes, &data->events.all.items[event].attr, &record)) {
		data->omissions.malformed++;
		return NULL;
	}
	record.event = event;
	if (record.time == UINT64_MAX) /* perf's mark for an unknown time. */
		record.time = 0;
	switch (record.kind) {
	case TT_RECORD_SAMPLE:
		return give_sample(delivery, &record);
	case TT_RECORD_MAPPING:
		return give_mapping(delivery, misc, &record);
	case TT_RECORD_FORK:
		/* Made up for a task that ran already, which has nothing of its parent's. */
		return misc & PERF_RECORD_MISC_FORK_EXEC ? NULL : give(delivery, &record);
	case TT_RECORD_OTHER:
		if (type == PERF_RECORD_LOST_SAMPLES && !(misc & LOST_TO_FILTER))
			data->omissions.lost_samples += tt_cursor_u64(&body);
		return NULL;
	case TT_RECORD_SWITCH:
		return NULL;
	default:
		return give(delivery, &record);
	}
}

void tt_perf_delivery_free(struct tt_perf_delivery *delivery)
{
	tt_vector_free(&delivery->totals);
	tt_map_free(&delivery->totals_by_counter);
}
