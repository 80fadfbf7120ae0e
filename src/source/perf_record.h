/* The kernel's record layout. */
#pragma once

#include "kernel/perf.h"
#include "source/record.h"

/* Reads one record, header included, of an event with these attributes. False when it is
 * shorter than they say. */
bool tt_perf_record_parse(struct tt_cursor bytes, const struct perf_event_attr *attr,
			  struct tt_record *record);

/* The bytes that each counter takes in a sample's `counters`. Its value comes first. */
size_t tt_perf_counter_size(uint64_t read_format);
/* The ID in one of those, if the format has IDs. */
uint64_t tt_perf_counter_id(struct tt_cursor counter, uint64_t read_format);

/* What a counter has gained since `*last`, which becomes `total`. It falls only when reset. */
static inline uint64_t tt_perf_counter_rise(uint64_t *last, uint64_t total)
{
	uint64_t rise = total - (total >= *last ? *last : 0);
	*last = total;
	return rise;
}

/* What follows a sample's stack. A field that was not asked for is zero. */
struct tt_later_fields {
	uint64_t latency; /* The kernel's "weight". */
	uint64_t data_source, transaction, physical_address, cgroup;
	uint64_t data_page_size, code_page_size;
};

/* False when the sample is shorter than its attributes say. */
bool tt_perf_later_fields(const struct tt_raw_sample *sample, struct tt_later_fields *later);
