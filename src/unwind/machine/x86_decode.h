/* Splits an x86-64 instruction into its fields. Registers go by their numbers in the encoding. */
#pragma once

#include "base/cursor.h"

enum tt_x86_register {
	TT_RAX,
	TT_RCX,
	TT_RDX,
	TT_RBX,
	TT_RSP,
	TT_RBP,
	TT_RSI,
	TT_RDI,
	TT_R11 = 11,
	TT_X86_REGISTERS = 16,
	TT_X86_RIP = TT_X86_REGISTERS,
	TT_X86_NO_REGISTER,
};

/* rbx, rbp and r12 to r15, as a set of bits. */
#define TT_X86_CALLEE_SAVED 0xf028U

struct tt_x86_instruction {
	/* The high byte is the opcode map: 0 for none, 1 for 0f, 2 for 0f 38, 3 for 0f 3a. */
	uint16_t opcode;
	uint8_t length;
	uint8_t prefix; /* 0x66, 0xf2, 0xf3 or 0. */
	bool has_rex;
	bool is_wide; /* Its operands have 64 bits. */
	bool is_vex;  /* Or EVEX or XOP. */
	uint8_t vex_register;
	uint8_t reg;	   /* From ModRM, or from the opcode's low bits if there is none. */
	uint8_t extension; /* The same bits of ModRM, where they are part of the opcode. */
	uint8_t rm;	   /* TT_X86_NO_REGISTER if that operand is in memory. */
	uint8_t base;	   /* TT_X86_NO_REGISTER unless the address is just base + displacement. */
	int32_t displacement;
	int32_t immediate; /* Its low half, if it has 64 bits. */
};

/* False when the instruction is cut off or not valid. */
bool tt_x86_decode(struct tt_cursor code, struct tt_x86_instruction *instruction);
/* The set of integer registers that it changes, apart from pushing and popping. */
unsigned tt_x86_written(const struct tt_x86_instruction *instruction);
