#include "unwind/machine/arm64_search.h"

enum {
	FP = TT_ARM64_FP,
	LR = TT_ARM64_LR,
	SP = TT_ARM64_SP,
	PC = TT_ARM64_PC,
	/* Where the kernel's rt_sigframe has x0 to x30, sp and pc. */
	SIGNAL_REGISTERS = 312,
};

#define BTI_C 0xd503245f

static bool is_sigreturn(const struct tt_span *code, uint64_t address)
{
	return tt_arm64_instruction(code, address) == 0xd2801168 &&   /* mov x8, #139 */
	       tt_arm64_instruction(code, address + 4) == 0xd4000001; /* svc #0 */
}

static const struct tt_unwind_row entry_row = {
	.cfa = {.kind = TT_PLACE_IS_REGISTER, .reg = SP},
	.return_column = LR,
};

/* The PLT's first entry pushes two words that it leaves for the lazy binder to pop. */
static bool row_in_plt_header(const struct tt_span *code, uint64_t pc, struct tt_unwind_row *row)
{
	for (int64_t ran = -1; ran <= 4; ran++) {
		uint64_t push = pc - 4 * (uint64_t)ran;
		if (tt_arm64_instruction(code, push) == 0xa9bf7bf0 && /* stp x16, x30, [sp, -16]! */
		    tt_arm64_instruction(code, push + 16) == 0xd61f0220 && /* br x17 */
		    (ran >= 0 || tt_arm64_instruction(code, pc) == BTI_C)) {
			*row = entry_row;
			row->cfa.offset = ran > 0 ? 16 : 0;
			return true;
		}
	}
	return false;
}

static enum tt_code_verdict row_from_code(const struct tt_span *code, uint64_t pc,
					  struct tt_unwind_row *row)
{
	if (row_in_plt_header(code, pc, row))
		return TT_CODE_ROW;
	if (!is_sigreturn(code, pc) && !is_sigreturn(code, pc - 4))
		return tt_arm64_row_from_code(code, pc, row);
	*row = tt_signal_row(&tt_machine_arm64, SIGNAL_REGISTERS + 8 * SP);
	for (unsigned reg = 0; reg <= PC; reg++)
		if (reg != SP)
			row->registers[reg] =
				tt_stack_slot(&tt_machine_arm64, SIGNAL_REGISTERS + 8 * reg);
	return TT_CODE_ROW;
}

static enum tt_call_kind call_before(const struct tt_span *code, uint64_t return_address,
				     uint64_t *target)
{
	uint32_t instruction = tt_arm64_instruction(code, return_address - 4);
	enum tt_call_kind kind = tt_arm64_call_kind(instruction);
	if (kind == TT_CALL_DIRECT)
		*target = return_address - 4 +
			  4 * (uint64_t)tt_arm64_signed_field(instruction, 0, 26);
	return kind;
}

static uint64_t jump_target(const struct tt_span *code, uint64_t address)
{
	uint32_t instruction = tt_arm64_instruction(code, address);
	if (address % 4)
		return 0;
	if (instruction >> 26 == 0x05) /* b */
		return address + 4 * (uint64_t)tt_arm64_signed_field(instruction, 0, 26);
	if (instruction >> 24 == 0x54) /* b.cond */
		return address + 4 * (uint64_t)tt_arm64_signed_field(instruction, 5, 19);
	return 0;
}

static bool is_stub(const struct tt_span *code, uint64_t address)
{
	if (tt_arm64_instruction(code, address) == BTI_C)
		address += 4;
	/* adrp x16, page; then ldr x17, [x16, slot] in the PLT or add x16, x16, low in a veneer */
	uint32_t second = tt_arm64_instruction(code, address + 4) & 0xffc003ff;
	return (tt_arm64_instruction(code, address) & 0x9f00001f) == 0x90000010 &&
	       (second == 0xf9400211 || second == 0x91000210);
}

/* The frame record may lie anywhere in its frame, so this CFA is only the least it can be. */
static const struct tt_unwind_row frame_pointer_row = {
	.cfa = {.kind = TT_PLACE_IS_REGISTER, .reg = FP, .offset = 16},
	.registers = {[FP] = {.kind = TT_PLACE_AT_OFFSET, .offset = -16},
		      [LR] = {.kind = TT_PLACE_AT_OFFSET, .offset = -8}},
	.return_column = LR,
};

const struct tt_machine tt_machine_arm64 = {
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
	.row_from_code = row_from_code,
	.is_frameless = tt_arm64_is_frameless,
	.call_before = call_before,
	.jump_target = jump_target,
	.is_stub = is_stub,
};
