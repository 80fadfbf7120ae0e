/* All that the stack walk knows about an architecture. */
#pragma once

#include "object/elf.h"
#include "unwind/row.h"

enum tt_code_verdict {
	TT_CODE_UNCLEAR,       /* The instructions do not tell. */
	TT_CODE_ROW,	       /* They lead to a return, and the row says how. */
	TT_CODE_NEVER_RETURNS, /* Every path halts, as in a thread's first function. */
};

enum tt_call_kind {
	TT_CALL_NONE,
	TT_CALL_DIRECT,
	TT_CALL_INDIRECT
};

/* From a function's stack pointer up to its frame pointer, once its prologue has run. */
struct tt_frame_size {
	uint64_t least;
	bool fixed; /* It is never more. */
};

struct tt_machine {
	uint8_t word_size;
	uint8_t sp, fp;
	/* The register that holds the return address at a function's entry; 0 if the stack does. */
	uint8_t link;
	/* The column that expressions read the pc from. */
	uint8_t pc;
	/* Bits of a return address that are address, not signature. */
	uint64_t address_mask;

	/* The mask for sample_regs_user, and each DWARF register's bit in it, or -1. */
	uint64_t perf_mask;
	int8_t perf_bit[TT_REGISTER_COUNT];

	/* Rows for code without tables: with its frame pointer set up, and at its entry. */
	const struct tt_unwind_row *frame_pointer_row;
	const struct tt_unwind_row *entry_row;

	/* Works out a row by following the instructions from `pc` to a return. `code` may be a
	 * small window around pc. Optional. */
	enum tt_code_verdict (*row_from_code)(const struct tt_span *code, uint64_t pc,
					      struct tt_unwind_row *row);
	/* Whether code that is entered at `entry` has no frame yet at `pc`. Needed with a `link`.
	 */
	bool (*is_frameless)(const struct tt_span *code, uint64_t entry, uint64_t pc);
	/* Takes the whole of a function's code. Optional. */
	struct tt_frame_size (*frame_size)(struct tt_cursor function);
	/* Whether a call ends at `return_address`; for a direct call, also its target. */
	enum tt_call_kind (*call_before)(const struct tt_span *code, uint64_t return_address,
					 uint64_t *target);
	/* Whether `address` holds a stub that jumps on through a table, as in the PLT. */
	bool (*is_stub)(const struct tt_span *code, uint64_t address);
	/* Where the instruction at `address` goes if it reads as a direct jump; else 0. */
	uint64_t (*jump_target)(const struct tt_span *code, uint64_t address);
};

/* NULL for an architecture without a table. */
const struct tt_machine *tt_machine_find(uint16_t elf_machine);
/* The machine of this host's processes with this word size, or NULL. */
const struct tt_machine *tt_machine_native(unsigned word_size);
