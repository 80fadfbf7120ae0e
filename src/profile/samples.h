/* The stream of entries that holds samples, in memory and in a .tally file. */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"

struct tt_sample_encoder {
	TT_VECTOR(uint8_t) entries;
	struct tt_sample_entry last;
};

/* Samples should come in time order; others cost a few bytes more. */
TT_MUST_CHECK bool tt_sample_encode(struct tt_sample_encoder *encoder,
				    const struct tt_sample_entry *sample,
				    const struct tt_attachment *values, size_t value_count);
/* Moves what was encoded into a block of the profile, and starts afresh. */
TT_MUST_CHECK bool tt_sample_encoder_store(struct tt_sample_encoder *encoder,
					   struct tt_profile *profile);

/* Every index in a sample that this gives is valid in the profile. */
struct tt_sample_decoder {
	const struct tt_profile *profile;
	size_t next_block;
	struct tt_cursor entries;
	struct tt_sample_entry sample;
	/* The sample's attached values that have not been taken yet. */
	struct tt_cursor values;
	size_t values_left;
};

struct tt_sample_decoder tt_sample_decoder_start(const struct tt_profile *profile);
/* Moves `decoder->sample` to the next sample; false at the end. */
bool tt_sample_decode(struct tt_sample_decoder *decoder);
/* False when no value is left. */
bool tt_sample_take_value(struct tt_sample_decoder *decoder, struct tt_attachment *value);
