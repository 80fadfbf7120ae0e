/* Reads untrusted bytes. A read past the end gives zero, empties the cursor and sets `failed`,
 * so a parser can read a whole record and check once. */
#pragma once

#include <string.h>

#include "base/util.h"

#define TT_HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct tt_cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool swap; /* The bytes are in the other order than the host's. */
	bool failed;
};

static inline struct tt_cursor tt_cursor_over(const void *bytes, size_t length)
{
	const uint8_t *start = bytes;
	return (struct tt_cursor){.at = start, .end = length ? start + length : start};
}

static inline size_t tt_cursor_left(const struct tt_cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline void tt_cursor_fail(struct tt_cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = true;
}

/* The next `length` bytes, or NULL. */
static inline const uint8_t *tt_cursor_bytes(struct tt_cursor *cursor, uint64_t length)
{
	if (TT_UNLIKELY(length > tt_cursor_left(cursor))) {
		tt_cursor_fail(cursor);
		return NULL;
	}
	const uint8_t *bytes = cursor->at;
	if (length)
		cursor->at += length;
	return bytes;
}

/* The next `length` bytes as a cursor of their own. */
static inline struct tt_cursor tt_cursor_slice(struct tt_cursor *cursor, uint64_t length)
{
	struct tt_cursor slice = *cursor;
	tt_cursor_bytes(cursor, length);
	if (cursor->failed)
		return *cursor;
	slice.end = cursor->at;
	return slice;
}

static inline uint8_t tt_cursor_u8(struct tt_cursor *cursor)
{
	const uint8_t *byte = tt_cursor_bytes(cursor, 1);
	return byte ? *byte : 0;
}

#define TT_CURSOR_READER(bits)                                                   \
	static inline uint##bits##_t tt_cursor_u##bits(struct tt_cursor *cursor) \
	{                                                                        \
		uint##bits##_t value = 0;                                        \
		const uint8_t *bytes = tt_cursor_bytes(cursor, sizeof(value));   \
		if (TT_LIKELY(bytes))                                            \
			memcpy(&value, bytes, sizeof(value));                    \
		return cursor->swap ? __builtin_bswap##bits(value) : value;      \
	}
TT_CURSOR_READER(16)
TT_CURSOR_READER(32)
TT_CURSOR_READER(64)

/* An unsigned value of 1, 2, 4 or 8 bytes. */
static inline uint64_t tt_cursor_sized(struct tt_cursor *cursor, size_t size)
{
	switch (size) {
	case 1:
		return tt_cursor_u8(cursor);
	case 2:
		return tt_cursor_u16(cursor);
	case 4:
		return tt_cursor_u32(cursor);
	case 8:
		return tt_cursor_u64(cursor);
	default:
		tt_cursor_fail(cursor);
		return 0;
	}
}

static inline uint64_t tt_cursor_leb(struct tt_cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; cursor->at != cursor->end && shift < 64;) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a null cursor is empty. */
		uint8_t byte = *cursor->at++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
		if (byte < 0x80)
			return is_signed && (byte & 0x40) && shift < 64
				       ? value | UINT64_MAX << shift
				       : value;
	}
	tt_cursor_fail(cursor);
	return 0;
}

static inline uint64_t tt_cursor_uleb(struct tt_cursor *cursor)
{
	return tt_cursor_leb(cursor, false);
}

static inline int64_t tt_cursor_sleb(struct tt_cursor *cursor)
{
	return (int64_t)tt_cursor_leb(cursor, true);
}

/* A NUL-ended string in place; "" if it has no end. */
static inline const char *tt_cursor_string(struct tt_cursor *cursor)
{
	size_t left = tt_cursor_left(cursor);
	const uint8_t *nul = left ? memchr(cursor->at, '\0', left) : NULL;
	if (!nul) {
		tt_cursor_fail(cursor);
		return "";
	}
	const char *text = (const char *)cursor->at;
	cursor->at = nul + 1;
	return text;
}
