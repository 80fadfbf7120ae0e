/* x86-64, and the 32-bit processes that it runs. */
#include "unwind/machine/tables.h"
#include "unwind/machine/x86_prologue.h"
#include "unwind/machine/x86_search.h"

/* The kernel's order is ax, bx, cx, dx, si, di, bp, sp, ip, then r8 to r15 from bit 16. */
#define PERF_MASK 0xff01ff
#define NOT_SAMPLED_8 -1, -1, -1, -1, -1, -1, -1, -1

enum {
	RBP = 6,
	RSP = 7,
	RIP = 16,
	ESP = 4,
	EBP = 5,
	EIP = 8,
};

/* The length of `call r/m` from its opcode on, or 0 if something else is at the cursor. */
static unsigned indirect_call_length(struct tt_cursor code)
{
	uint8_t opcode = tt_cursor_u8(&code), modrm = tt_cursor_u8(&code);
	unsigned mod = modrm >> 6, base = modrm & 7;
	if (opcode != 0xff || (modrm >> 3 & 7) != 2)
		return 0;
	if (mod == 3)
		return 2;
	unsigned length = base == 4 ? 3 : 2;
	if (base == 4)
		base = tt_cursor_u8(&code) & 7;
	if (mod == 1)
		return length + 1;
	return mod == 2 || base == 5 ? length + 4 : length;
}

static enum tt_call_kind call_before(const struct tt_span *code, uint64_t return_address,
				     uint64_t *target)
{
	if (!tt_code_holds(code, return_address - 1))
		return TT_CALL_NONE;
	struct tt_cursor call = tt_code_at(code, return_address - 5);
	bool direct = tt_cursor_u8(&call) == 0xe8;
	uint64_t destination = return_address + (uint64_t)(int32_t)tt_cursor_u32(&call);

	/* The bytes may read both ways. A stray 0xe8 seldom leads into the same code. */
	if (!direct || !tt_code_holds(code, destination))
		for (unsigned length = 2; length <= 7; length++)
			if (indirect_call_length(tt_code_at(code, return_address - length)) ==
			    length)
				return TT_CALL_INDIRECT;
	if (!direct)
		return TT_CALL_NONE;
	*target = destination;
	return TT_CALL_DIRECT;
}

/* Steps over an instruction that starts with these bytes, if it is next. */
static bool skip(struct tt_cursor *code, const char *start, size_t length)
{
	return tt_cursor_left(code) >= length && !memcmp(code->at, start, strlen(start)) &&
	       tt_cursor_bytes(code, length);
}

static uint64_t jump_target(const struct tt_span *code, uint64_t address)
{
	struct tt_cursor jump = tt_code_at(code, address);
	uint8_t opcode = tt_cursor_u8(&jump);
	bool conditional = opcode == 0x0f && tt_cursor_u8(&jump) >> 4 == 8;
	if (opcode == 0xeb)
		return address + 2 + (uint64_t)(int8_t)tt_cursor_u8(&jump);
	if (opcode != 0xe9 && !conditional)
		return 0;
	return address + 5 + conditional + (uint64_t)(int32_t)tt_cursor_u32(&jump);
}

static bool is_stub_64(const struct tt_span *code, uint64_t address)
{
	struct tt_cursor stub = tt_code_at(code, address);
	skip(&stub, "\xf3\x0f\x1e\xfa", 4); /* endbr64 */
	skip(&stub, "\x41\xbb", 6);	    /* mov $index, %r11d, from mold */
	skip(&stub, "\xf2", 1);		    /* bnd */
	return skip(&stub, "\xff\x25", 6);  /* jmp *slot(%rip) */
}

static bool is_stub_32(const struct tt_span *code, uint64_t address)
{
	struct tt_cursor stub = tt_code_at(code, address);
	skip(&stub, "\xf3\x0f\x1e\xfb", 4); /* endbr32 */
	skip(&stub, "\xb9", 5);		    /* mov $index, %ecx, from mold */
	/* jmp *slot, or jmp *slot(%ebx) */
	return skip(&stub, "\xff\x25", 6) || skip(&stub, "\xff\xa3", 6);
}

/* musl's return from a signal has no tables. It is `mov $15, %rax; syscall`. */
static bool is_sigreturn(const struct tt_span *code, uint64_t address)
{
	return tt_code_matches(code, address, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9);
}

static enum tt_code_verdict row_from_code(const struct tt_span *code, uint64_t pc,
					  struct tt_unwind_row *row)
{
	/* Where a ucontext has each register. */
	static const uint8_t slots[] = {144, 136, 152, 128, 112, 104, 120, 160, 40,
					48,  56,  64,  72,  80,	 88,  96,  168};
	if (!is_sigreturn(code, pc) && !is_sigreturn(code, pc - 7))
		return tt_x86_row_from_code(code, pc, row);
	*row = tt_signal_row(&tt_machine_x86_64, slots[RSP]);
	for (unsigned reg = 0; reg <= RIP; reg++)
		if (reg != RSP)
			row->registers[reg] = tt_stack_slot(&tt_machine_x86_64, slots[reg]);
	return TT_CODE_ROW;
}

#define FRAME_POINTER_ROW(word, fp, pc)                                                    \
	{                                                                                  \
		.cfa = {.kind = TT_PLACE_IS_REGISTER, .reg = (fp), .offset = 2L * (word)}, \
		.registers = {[fp] = {.kind = TT_PLACE_AT_OFFSET, .offset = -2L * (word)}, \
			      [pc] = {.kind = TT_PLACE_AT_OFFSET, .offset = -(word)}},     \
		.return_column = (pc),                                                     \
	}

#define ENTRY_ROW(word, sp, pc)                                                        \
	{                                                                              \
		.cfa = {.kind = TT_PLACE_IS_REGISTER, .reg = (sp), .offset = (word)},  \
		.registers = {[pc] = {.kind = TT_PLACE_AT_OFFSET, .offset = -(word)}}, \
		.return_column = (pc),                                                 \
	}

const struct tt_machine tt_machine_x86_64 = {
	.word_size = 8,
	.sp = RSP,
	.fp = RBP,
	.pc = RIP,
	.address_mask = UINT64_MAX,
	.perf_mask = PERF_MASK,
	.perf_bit = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8, NOT_SAMPLED_8,
		     NOT_SAMPLED_8},
	.frame_pointer_row = &(const struct tt_unwind_row)FRAME_POINTER_ROW(8, RBP, RIP),
	.entry_row = &(const struct tt_unwind_row)ENTRY_ROW(8, RSP, RIP),
	.row_from_code = row_from_code,
	.frame_size = tt_x86_frame_size,
	.call_before = call_before,
	.jump_target = jump_target,
	.is_stub = is_stub_64,
};

const struct tt_machine tt_machine_i386 = {
	.word_size = 4,
	.sp = ESP,
	.fp = EBP,
	.pc = EIP,
	.address_mask = UINT32_MAX,
	.perf_mask = PERF_MASK,
	.perf_bit = {0, 2, 3, 1, 7, 6, 4, 5, 8, NOT_SAMPLED_8, NOT_SAMPLED_8, NOT_SAMPLED_8},
	.frame_pointer_row = &(const struct tt_unwind_row)FRAME_POINTER_ROW(4, EBP, EIP),
	.entry_row = &(const struct tt_unwind_row)ENTRY_ROW(4, ESP, EIP),
	.call_before = call_before,
	.jump_target = jump_target,
	.is_stub = is_stub_32,
};
