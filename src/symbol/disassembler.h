/* Instructions as text, through Capstone, which is loaded when it is first needed. */
#pragma once

#include "object/elf.h"

struct tt_instruction {
	char text[200];
	uint32_t size;
	/* Where it calls or jumps to, or the slot that it does so through; 0 when not known. */
	uint64_t target;
};

struct tt_disassembler {
	const struct tt_elf *binary;
	size_t handle;
	void *decoded;
};

/* It must be closed either way. */
struct tt_error *tt_disassembler_open(struct tt_disassembler *disassembler,
				      const struct tt_elf *binary);
void tt_disassembler_close(struct tt_disassembler *disassembler);
/* What Capstone does not know is given as bytes. False where the binary has nothing. */
bool tt_disassemble(struct tt_disassembler *disassembler, uint64_t address,
		    struct tt_instruction *instruction);
