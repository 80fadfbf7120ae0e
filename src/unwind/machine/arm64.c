#include <elf.h>

#include "unwind/machine/tables.h"

enum {
	FP = 29,
	LR = 30,
	SP = 31,
	PC = 32,
};

/* 0, which is an undefined instruction, outside the code. */
static uint32_t instruction_at(const struct tt_span *code, uint64_t address)
{
	struct tt_cursor cursor = tt_code_at(code, address);
	return address % 4 ? 0 : tt_cursor_u32(&cursor);
}

static int64_t signed_field(uint32_t instruction, unsigned low, unsigned width)
{
	return (int32_t)(instruction << (32 - low - width)) >> (32 - width);
}

static enum tt_call_kind call_before(const struct tt_span *code, uint64_t return_address,
				     uint64_t *target)
{
	uint32_t instruction = instruction_at(code, return_address - 4);
	if ((instruction & 0xfc000000) == 0x94000000) { /* bl */
		*target = return_address - 4 + (uint64_t)(4 * signed_field(instruction, 0, 26));
		return TT_CALL_DIRECT;
	}
	/* blr, with or without authentication */
	return (instruction & 0xfefff000) == 0xd63f0000 ? TT_CALL_INDIRECT : TT_CALL_NONE;
}

static bool is_stub(const struct tt_span *code, uint64_t address)
{
	if (instruction_at(code, address) == 0xd503245f) /* bti c */
		address += 4;
	/* adrp x16, page; then ldr x17, [x16, slot] in the PLT or add x16, x16, low in a veneer */
	uint32_t second = instruction_at(code, address + 4) & 0xffc003ff;
	return (instruction_at(code, address) & 0x9f00001f) == 0x90000010 &&
	       (second == 0xf9400211 || second == 0x91000210);
}

/* The frame record may lie anywhere in its frame, so this CFA is only the least it can be. */
static const struct tt_row frame_pointer_row = {
	.cfa = {.kind = TT_PLACE_IS_REGISTER, .reg = FP, .offset = 16},
	.registers = {[FP] = {.kind = TT_PLACE_AT_OFFSET, .offset = -16},
		      [LR] = {.kind = TT_PLACE_AT_OFFSET, .offset = -8}},
	.return_column = LR,
};

static const struct tt_row entry_row = {
	.cfa = {.kind = TT_PLACE_IS_REGISTER, .reg = SP},
	.return_column = LR,
};

const struct tt_machine tt_machine_arm64 = {
	.name = "arm64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.sp = SP,
	.fp = FP,
	.link = LR,
	.pc = PC,
	.address_mask = (UINT64_C(1) << 48) - 1,
	.perf_mask = (UINT64_C(1) << (PC + 1)) - 1,
	.perf_bit = {0,	 1,  2,	 3,  4,	 5,  6,	 7,  8,	 9,  10, 11, 12, 13, 14, 15, 16,
		     17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC},
	.frame_pointer_row = &frame_pointer_row,
	.entry_row = &entry_row,
	.call_before = call_before,
	.is_stub = is_stub,
};
