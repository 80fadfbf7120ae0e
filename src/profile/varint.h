/* The ways in which a .tally file shortens numbers. */
#pragma once

#include "base/cursor.h"

#define TT_VARINT_MAX ((size_t)10)

/* Returns the end of what it wrote. */
static inline uint8_t *tt_put_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	return at;
}

/* tt_cursor_uleb, with no bounds check for each byte of the lengths that indexes have. */
static inline __attribute__((always_inline)) uint64_t tt_take_varint(struct tt_cursor *cursor)
{
	if (TT_LIKELY(tt_cursor_left(cursor) >= 4)) {
		const uint8_t *at = cursor->at;
		uint64_t value = 0;
#pragma GCC unroll 4
		for (unsigned i = 0; i < 4; i++) {
			value |= (uint64_t)(at[i] & 0x7f) << 7 * i;
			if (at[i] < 0x80) {
				cursor->at = at + i + 1;
				return value;
			}
		}
	}
	return tt_cursor_uleb(cursor);
}

/* A difference, so that small ones of either sign are small. */
static inline uint64_t tt_zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t tt_unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

/* An index into a table that grows in order of first use. One that passes all before it is given
 * by its distance from `next`, which is small; any other as it is, so that repeats compress. */
static inline uint64_t tt_rising_code(uint64_t *next, uint64_t index)
{
	if (index < *next)
		return index << 1;
	uint64_t code = (index - *next) << 1 | 1;
	*next = index + 1;
	return code;
}

static inline uint64_t tt_rising_index(uint64_t *next, uint64_t code)
{
	uint64_t index = (code >> 1) + (code & 1 ? *next : 0);
	*next = code & 1 ? index + 1 : *next;
	return index;
}

/* A number too large for an index must not wrap round to a valid one. */
static inline uint32_t tt_saturate32(uint64_t value)
{
	return (uint32_t)TT_MIN(value, UINT32_MAX);
}
