/* A thread's samples in order of time, at a few bytes each, until their columns are printed. */
#pragma once

#include "base/vector.h"
#include "profile/varint.h"

struct tt_firefox_sample {
	uint64_t time, weight;
	uint32_t stack; /* A row of the shared table. */
};

enum tt_firefox_field {
	TT_FIREFOX_STACK,
	TT_FIREFOX_DELAY,
	TT_FIREFOX_WEIGHT, /* Its bits that differ from the last one's. */
	TT_FIREFOX_FIELDS
};

/* All zeros is empty. */
struct tt_firefox_samples {
	TT_VECTOR(uint8_t) fields[TT_FIREFOX_FIELDS]; /* Each has a varint for each sample. */
	size_t count;
	struct tt_firefox_sample last;
};

/* These two return false when memory runs out. */
TT_MUST_CHECK bool tt_firefox_samples_add(struct tt_firefox_samples *samples,
					  const struct tt_firefox_sample *sample);
TT_MUST_CHECK bool tt_firefox_samples_merge(struct tt_firefox_samples *merged,
					    const struct tt_firefox_samples *parts, size_t count);
void tt_firefox_samples_free(struct tt_firefox_samples *samples);

static inline struct tt_cursor tt_firefox_field(const struct tt_firefox_samples *samples,
						enum tt_firefox_field field)
{
	return tt_cursor_over(samples->fields[field].items, samples->fields[field].count);
}
