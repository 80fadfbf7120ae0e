#include "unwind/machine/x86_prologue.h"

#include "unwind/machine/x86_decode.h"

enum {
	/* A guard against stack clashes takes a large frame a page at a time. */
	PROBE_STEP = 4096,
	LONGEST_FUNCTION = 64 * 1024,
};

enum phase {
	BEFORE_FRAME,
	IN_PROLOGUE,
	IN_BODY
};

static bool copies(const struct tt_x86_instruction *instruction, unsigned from, unsigned to)
{
	return (instruction->opcode == 0x89 && instruction->reg == from && instruction->rm == to) ||
	       (instruction->opcode == 0x8b && instruction->rm == from && instruction->reg == to);
}

/* What an add or sub of an immediate takes from the stack; 0 for any other instruction. */
static int64_t allocation(const struct tt_x86_instruction *instruction)
{
	if ((instruction->opcode != 0x81 && instruction->opcode != 0x83) ||
	    instruction->rm != TT_RSP)
		return 0;
	if (instruction->extension == 5)
		return instruction->immediate;
	return instruction->extension == 0 ? -(int64_t)instruction->immediate : 0;
}

static bool is_push(const struct tt_x86_instruction *instruction)
{
	return (instruction->opcode & ~7) == 0x50 || instruction->opcode == 0x68 ||
	       instruction->opcode == 0x6a ||
	       (instruction->opcode == 0xff && instruction->extension == 6);
}

static bool leaves_prologue(const struct tt_x86_instruction *instruction)
{
	unsigned opcode = instruction->opcode;
	return opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb || opcode == 0xc3 ||
	       (opcode == 0xff && instruction->extension >= 2);
}

/* Whether it can leave the stack pointer lower than the prologue did. */
static bool grows_frame(const struct tt_x86_instruction *instruction)
{
	if (is_push(instruction) || allocation(instruction))
		return allocation(instruction) >= 0;
	bool from_frame_pointer = instruction->opcode == 0xc9 ||
				  copies(instruction, TT_RBP, TT_RSP) ||
				  (instruction->opcode == 0x8d && instruction->base == TT_RBP);
	return !from_frame_pointer && tt_x86_written(instruction) >> TT_RSP & 1;
}

struct tt_frame_size tt_x86_frame_size(struct tt_cursor function)
{
	struct tt_frame_size size = {.fixed = tt_cursor_left(&function) <= LONGEST_FUNCTION};
	enum phase phase = BEFORE_FRAME;
	struct tt_x86_instruction instruction;
	for (size_t at = 0; at < LONGEST_FUNCTION && tt_x86_decode(function, &instruction);
	     at += instruction.length) {
		tt_cursor_bytes(&function, instruction.length);
		int64_t taken = allocation(&instruction);
		if (phase == BEFORE_FRAME) {
			phase = copies(&instruction, TT_RSP, TT_RBP) ? IN_PROLOGUE : phase;
		} else if (phase == IN_PROLOGUE && (instruction.opcode & ~7) == 0x50) {
			/* Only saved registers are sure to stay, and padding is a push of rax. */
			if (TT_X86_CALLEE_SAVED >> instruction.reg & 1)
				size.least += sizeof(uint64_t);
			else
				size.fixed = false;
		} else if (phase == IN_PROLOGUE && taken > 0) {
			size.least += (uint64_t)taken;
			phase = taken == PROBE_STEP ? phase : IN_BODY;
		} else {
			size.fixed &= !grows_frame(&instruction);
			phase = leaves_prologue(&instruction) ? IN_BODY : phase;
		}
	}
	size.fixed &= phase != BEFORE_FRAME && !tt_cursor_left(&function);
	return size;
}
