/* The note that identifies one build of a binary. */
#pragma once

#include <string.h>

#include "base/util.h"

struct tt_build_id {
	uint8_t length; /* 0: the binary has none. */
	uint8_t bytes[32];
};

static inline bool tt_build_id_equal(const struct tt_build_id *a, const struct tt_build_id *b)
{
	return a->length == b->length && memcmp(a->bytes, b->bytes, a->length) == 0;
}
