/* Finds the row for arm64 code without tables, by searching for a path to its return. */
#pragma once

#include "unwind/machine/tables.h"

enum {
	TT_ARM64_FP = 29,
	TT_ARM64_LR = 30,
	TT_ARM64_SP = 31,
	TT_ARM64_PC = 32,
};

/* Outside the code this is 0, an undefined instruction. */
static inline uint32_t tt_arm64_instruction(const struct tt_span *code, uint64_t address)
{
	struct tt_cursor cursor = tt_code_at(code, address);
	return address % 4 ? 0 : tt_cursor_u32(&cursor);
}

static inline int64_t tt_arm64_signed_field(uint32_t instruction, unsigned low, unsigned width)
{
	return (int32_t)(instruction << (32 - low - width)) >> (32 - width);
}

static inline enum tt_call_kind tt_arm64_call_kind(uint32_t instruction)
{
	if ((instruction & 0xfc000000) == 0x94000000) /* bl */
		return TT_CALL_DIRECT;
	/* blr, with or without authentication */
	return (instruction & 0xfefff000) == 0xd63f0000 ? TT_CALL_INDIRECT : TT_CALL_NONE;
}

enum tt_code_verdict tt_arm64_row_from_code(const struct tt_span *code, uint64_t pc,
					    struct tt_unwind_row *row);
bool tt_arm64_is_frameless(const struct tt_span *code, uint64_t entry, uint64_t pc);
