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

static inline bool tt_code_matches(const struct tt_span *code, uint64_t address, const char *bytes,
				   size_t length)
{
	struct tt_cursor cursor = tt_code_at(code, address);
	return tt_cursor_left(&cursor) >= length && !memcmp(cursor.at, bytes, length);
}

static inline struct tt_place tt_stack_slot(const struct tt_machine *machine, unsigned offset)
{
	return (struct tt_place){
		.kind = TT_PLACE_AT_REGISTER, .reg = machine->sp, .offset = offset};
}

/* The start of a row for a signal's frame, which holds the interrupted sp at `sp_slot`. */
static inline struct tt_unwind_row tt_signal_row(const struct tt_machine *machine, int32_t sp_slot)
{
	return (struct tt_unwind_row){
		.cfa = {.kind = TT_PLACE_IS_EXPRESSION, .reg = machine->sp, .loaded = {sp_slot, 0}},
		.return_column = machine->pc,
		.signal_frame = true,
	};
}
