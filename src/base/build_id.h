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

struct tt_build_id_text {
	char text[2 * sizeof((struct tt_build_id){0}.bytes) + 1];
};

/* In hexadecimal. */
static inline struct tt_build_id_text tt_build_id_spell(const struct tt_build_id *id)
{
	struct tt_build_id_text hex = {""};
	for (size_t i = 0; i < 2 * (size_t)id->length; i++)
		hex.text[i] = "0123456789abcdef"[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	return hex;
}
