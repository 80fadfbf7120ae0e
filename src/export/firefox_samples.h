/* A thread's samples in order of time, at a few bytes each, until their columns are printed. */
#pragma once

#include "base/vector.h"
#include "profile/varint.h"

struct tt_firefox_sample {
	uint64_t time, weight;
	uint32_t stack; /* A row of the shared table. */
};

/* All zeros is empty. Only `bytes` needs freeing. */
struct tt_firefox_samples {
	TT_VECTOR(uint8_t) bytes;
	size_t count;
	struct tt_firefox_sample last;
};

struct tt_firefox_reader {
	struct tt_cursor bytes;
	struct tt_firefox_sample sample;
};

/* These two return false when memory runs out. */
TT_MUST_CHECK bool tt_firefox_samples_add(struct tt_firefox_samples *samples,
					  const struct tt_firefox_sample *sample);
TT_MUST_CHECK bool tt_firefox_samples_merge(struct tt_firefox_samples *merged,
					    const struct tt_firefox_samples *parts, size_t count);

static inline struct tt_firefox_reader
tt_firefox_reader_of(const struct tt_firefox_samples *samples)
{
	return (struct tt_firefox_reader){
		tt_cursor_over(samples->bytes.items, samples->bytes.count)};
}

/* Moves to the next sample, which must exist. */
static inline void tt_firefox_read(struct tt_firefox_reader *reader)
{
	reader->sample.stack = (uint32_t)tt_take_varint(&reader->bytes);
	reader->sample.time += tt_take_varint(&reader->bytes);
	reader->sample.weight ^= tt_take_varint(&reader->bytes);
}
