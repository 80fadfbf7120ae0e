/* How to find the caller's registers at one address. Registers go by their DWARF numbers. */
#pragma once

#include "base/util.h"

/* Enough for every integer register and the return address on each architecture. */
#define TT_REGISTER_COUNT 33

/* Beyond any address space. Offsets are kept within it, so that their sums cannot overflow. */
#define TT_OFFSET_LIMIT (INT64_C(1) << 60)

enum tt_place_kind {
	TT_PLACE_SAME,		/* The callee has not changed it. */
	TT_PLACE_UNDEFINED,	/* It is lost. For the return address: there is no caller. */
	TT_PLACE_AT_OFFSET,	/* In memory at CFA + offset. */
	TT_PLACE_IS_OFFSET,	/* It is CFA + offset. */
	TT_PLACE_IS_REGISTER,	/* It is the callee's register `reg` + offset. */
	TT_PLACE_AT_REGISTER,	/* In memory at the callee's register `reg` + offset. */
	TT_PLACE_AT_EXPRESSION, /* In memory at the address that the expression gives. */
	TT_PLACE_IS_EXPRESSION, /* It is what the expression gives. */
};

struct tt_place {
	uint8_t kind;
	uint8_t reg;
	uint32_t expression_length;
	union {
		int64_t offset;
		const uint8_t *expression; /* Points into the ELF image. */
		/* An expression of length 0 is the word at `reg` + slot, plus the addend. */
		struct {
			int32_t slot, addend;
		} loaded;
	};
};

struct tt_unwind_row {
	/* The canonical frame address: the caller's sp. IS_REGISTER or IS_EXPRESSION. */
	struct tt_place cfa;
	struct tt_place registers[TT_REGISTER_COUNT];
	uint8_t return_column;
	bool signal_frame; /* The caller was interrupted, so its pc is not a return address. */
};
