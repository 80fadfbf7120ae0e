/* Where the decoders in this folder put the values that they find in a sample. */
#pragma once

#include <ticktally/profile.h>

#include "base/cursor.h"

/* A value's key stays at one address while its decoder lives; its text lasts for the call. */
struct tt_value_sink {
	void (*take)(void *context, const struct tt_value *value);
	void *context;
};

static inline void tt_give_number(const struct tt_value_sink *sink, const char *key,
				  enum tt_value_type type, uint64_t number)
{
	sink->take(sink->context, &(struct tt_value){key, type, number, NULL});
}

static inline void tt_give_text(const struct tt_value_sink *sink, const char *key, const char *text)
{
	sink->take(sink->context, &(struct tt_value){key, TT_VALUE_TEXT, 0, text});
}

/* `count` is less than 64. */
static inline uint64_t tt_bits(uint64_t word, unsigned first, unsigned count)
{
	return word >> first & ((UINT64_C(1) << count) - 1);
}
