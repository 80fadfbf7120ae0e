/* The machines, and what their files share. */
#pragma once

#include "unwind/machine.h"

extern const struct tt_machine tt_machine_x86_64, tt_machine_i386, tt_machine_arm64;

/* The code from `address` on; a failed cursor if the span does not reach it. */
static inline struct tt_cursor tt_code_at(const struct tt_span *code, uint64_t address)
{
	struct tt_cursor cursor = code->bytes;
	cursor.swap = TT_HOST_BIG_ENDIAN; /* Instructions are little-endian on all of them. */
	tt_cursor_bytes(&cursor, address - code->address);
	return cursor;
}

static inline bool tt_code_holds(const struct tt_span *code, uint64_t address)
{
	return address - code->address < tt_cursor_left(&code->bytes);
}
