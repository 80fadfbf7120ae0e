/* Runs x86-64 instructions on symbols: each register's value is told in terms of the registers
 * and the memory at the place where the run began. */
#pragma once

#include "base/vector.h"
#include "unwind/machine/x86_decode.h"
#include "unwind/row.h"

/* A symbol plus a constant. Symbols below TT_X86_REGISTERS are the registers at the start. */
struct tt_x86_value {
	uint32_t symbol;
	uint32_t offset; /* Signed, but wraps. */
};

/* A word of memory that a path has read or written. */
struct tt_x86_cell {
	struct tt_x86_value address, content;
	uint32_t previous;
	bool is_early_store; /* Written before any call, so perhaps by the prologue. */
};

/* What all paths of one search share. All zeros to begin with; free `cells` afterwards. */
struct tt_x86_memory {
	TT_VECTOR(struct tt_x86_cell) cells;
	uint32_t unknowns;
	bool exhausted; /* A cell was dropped, so no result can be trusted. */
};

/* The state of one path. A copy is a fork. */
struct tt_x86_frame {
	struct tt_x86_value registers[TT_X86_REGISTERS];
	uint32_t last_cell; /* Counts from 1. */
	bool has_called;
};

/* A value that equals no other. */
struct tt_x86_value tt_x86_unknown(struct tt_x86_memory *memory);
void tt_x86_frame_start(struct tt_x86_frame *frame);
/* Applies an instruction that does not change the flow of control. */
void tt_x86_frame_step(struct tt_x86_frame *frame, struct tt_x86_memory *memory,
		       const struct tt_x86_instruction *instruction);
/* Applies a call that keeps to the calling convention. */
void tt_x86_frame_call(struct tt_x86_frame *frame, struct tt_x86_memory *memory);
/* The row for the start, if the path returns now and takes `popped` bytes of arguments along.
 * False when the top of the stack is not a word that was in memory from the start. */
bool tt_x86_frame_row(const struct tt_x86_frame *frame, struct tt_x86_memory *memory,
		      uint32_t popped, struct tt_unwind_row *row);
