/* The stream of entries that holds samples, in memory and in a .tally file. */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"

/* The most values that one sample may carry. */
#define TT_VALUE_LIMIT 65536

/* What both ends of a stream remember, beside the last sample. Each block starts afresh. */
struct tt_stream_memory {
	uint64_t microseconds;
	uint64_t next_stack; /* One more than the highest so far. */
	uint32_t cpus[64];   /* By thread, modulo 64. */
};

/* All zeros is an empty encoder. Only `entries` needs freeing. */
struct tt_sample_encoder {
	TT_VECTOR(uint8_t) entries;
	struct tt_sample_entry last;
	struct tt_stream_memory memory;
	size_t block_start;
	struct tt_sample_totals block_totals;
};

static inline void tt_sample_totals_add(struct tt_sample_totals *totals,
					const struct tt_sample_entry *sample)
{
	totals->event = !totals->count || totals->event == sample->event ? sample->event : TT_NONE;
	totals->count++;
	totals->weight += sample->weight;
	totals->kernel_count += sample->kernel;
	totals->kernel_weight += sample->kernel ? sample->weight : 0;
	totals->stacks[sample->quality < TT_STACK_QUALITY_COUNT ? sample->quality
								: TT_STACK_DAMAGED]++;
}

/* Samples should come in time order; others cost a few bytes more. */
TT_MUST_CHECK bool tt_sample_encode(struct tt_sample_encoder *encoder,
				    const struct tt_sample_entry *sample,
				    const struct tt_attachment *values, size_t value_count);
/* Moves what was encoded into a block of the profile, and starts afresh. */
TT_MUST_CHECK bool tt_sample_encoder_store(struct tt_sample_encoder *encoder,
					   struct tt_profile *profile);

/* Adds a copy of some encoded entries. */
TT_MUST_CHECK bool tt_sample_block_add(struct tt_profile *profile, const uint8_t *entries,
				       size_t size, const struct tt_sample_totals *totals);

/* Every index in a sample that this gives is valid in the profile. */
struct tt_sample_decoder {
	const struct tt_profile *profile;
	size_t next_block;
	struct tt_cursor entries;
	struct tt_sample_entry sample;
	struct tt_stream_memory memory;
	/* The sample's attached values that have not been taken yet. */
	struct tt_cursor values;
	size_t values_left;
};

struct tt_sample_decoder tt_sample_decoder_start(const struct tt_profile *profile);
/* Decodes one block alone. At the end, `entries.failed` says whether it was malformed. */
struct tt_sample_decoder tt_sample_decoder_over(const struct tt_sample_block *block);
/* Moves `decoder->sample` to the next sample; false at the end. */
bool tt_sample_decode(struct tt_sample_decoder *decoder);
/* False when no value is left. */
bool tt_sample_take_value(struct tt_sample_decoder *decoder, struct tt_attachment *value);
