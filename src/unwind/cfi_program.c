#include "unwind/cfi_program.h"

#include <dwarf.h>

enum {
	OPERAND_BITS = 0x3f,
	/* Compilers nest remembered states one deep. */
	DEEPEST_STATE = 16,
	/* DW_CFA_AARCH64_negate_ra_state_with_pc, which dwarf.h may lack. */
	NEGATE_RA_STATE_WITH_PC = 0x2c,
};

/* An expression hides the CFA's register and offset, but a later instruction may name only one
 * of the two and count on the other. */
struct cfa_rule {
	uint64_t reg;
	uint64_t offset;
	struct tt_place expression;
	bool is_expression;
};

/* A large function remembers its state at each epilogue, so only what changes is copied. */
struct state {
	struct cfa_rule cfa;
	uint64_t changed; /* The set of columns that `registers` holds. */
	struct tt_place registers[TT_REGISTER_COUNT];
};

struct program {
	struct tt_cursor code;
	const struct tt_span *section;
	const struct tt_cie *cie;
	uint64_t location;
	struct cfa_rule cfa;
	struct tt_place *registers;
	struct state *remembered;
	size_t depth;
};

static inline void set_place(struct program *program, uint64_t column, struct tt_place place)
{
	if (column >= TT_REGISTER_COUNT)
		return;
	struct state *state = program->depth ? &program->remembered[program->depth - 1] : NULL;
	if (state && !(state->changed >> column & 1)) {
		state->changed |= UINT64_C(1) << column;
		state->registers[column] = program->registers[column];
	}
	program->registers[column] = place;
}

static inline void restore_place(struct program *program, uint64_t column)
{
	if (column < TT_REGISTER_COUNT)
		set_place(program, column, program->cie->initial_row.registers[column]);
}

static inline uint64_t scaled(const struct program *program, uint64_t factor)
{
	return factor * (uint64_t)program->cie->data_alignment;
}

static inline struct tt_place place_at(uint8_t kind, uint8_t reg, int64_t offset)
{
	return (struct tt_place){.kind = kind,
				 .reg = reg,
				 .offset =
					 TT_MAX(TT_MIN(offset, TT_OFFSET_LIMIT), -TT_OFFSET_LIMIT)};
}

static inline struct tt_place offset_place(const struct program *program, uint8_t kind,
					   uint64_t factor)
{
	return place_at(kind, 0, (int64_t)scaled(program, factor));
}

static inline struct tt_place register_place(uint8_t kind, uint64_t reg, int64_t offset)
{
	if (reg >= TT_REGISTER_COUNT)
		return (struct tt_place){.kind = TT_PLACE_UNDEFINED};
	return place_at(kind, (uint8_t)reg, offset);
}

static struct tt_place expression_place(struct tt_cursor expression, bool is_address)
{
	if (!tt_cursor_left(&expression))
		return (struct tt_place){.kind = TT_PLACE_UNDEFINED};
	struct tt_cursor rest = expression;
	uint8_t operation = tt_cursor_u8(&rest);
	int64_t offset = tt_cursor_sleb(&rest);
	if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31 && !rest.failed &&
	    !tt_cursor_left(&rest))
		return register_place(is_address ? TT_PLACE_AT_REGISTER : TT_PLACE_IS_REGISTER,
				      operation - (unsigned)DW_OP_breg0, offset);
	return (struct tt_place){
		.kind = is_address ? TT_PLACE_AT_EXPRESSION : TT_PLACE_IS_EXPRESSION,
		.expression_length = (uint32_t)tt_cursor_left(&expression),
		.expression = expression.at,
	};
}

static inline struct tt_place read_expression(struct tt_cursor *code, bool is_address)
{
	return expression_place(tt_cursor_slice(code, tt_cursor_uleb(code)), is_address);
}

/* The instructions that start with a column and give it a place. */
static inline struct tt_place read_place(struct program *program, uint8_t opcode)
{
	struct tt_cursor *code = &program->code;
	switch (opcode) {
	case DW_CFA_undefined:
		return (struct tt_place){.kind = TT_PLACE_UNDEFINED};
	case DW_CFA_same_value:
		return (struct tt_place){.kind = TT_PLACE_SAME};
	case DW_CFA_register:
		return register_place(TT_PLACE_IS_REGISTER, tt_cursor_uleb(code), 0);
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return offset_place(program, TT_PLACE_AT_OFFSET,
				    tt_cursor_leb(code, opcode == DW_CFA_offset_extended_sf));
	case DW_CFA_GNU_negative_offset_extended:
		return offset_place(program, TT_PLACE_AT_OFFSET, -tt_cursor_uleb(code));
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return offset_place(program, TT_PLACE_IS_OFFSET,
				    tt_cursor_leb(code, opcode == DW_CFA_val_offset_sf));
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		return read_expression(code, opcode == DW_CFA_expression);
	default:
		tt_cursor_fail(code);
		return (struct tt_place){.kind = TT_PLACE_UNDEFINED};
	}
}

static inline void remember_state(struct program *program)
{
	if (program->depth == DEEPEST_STATE) {
		tt_cursor_fail(&program->code);
		return;
	}
	struct state *state = &program->remembered[program->depth++];
	state->cfa = program->cfa;
	state->changed = 0;
}

static inline void restore_state(struct program *program)
{
	if (!program->depth) {
		tt_cursor_fail(&program->code);
		return;
	}
	const struct state *state = &program->remembered[--program->depth];
	program->cfa = state->cfa;
	for (uint64_t left = state->changed; left; left &= left - 1)
		program->registers[__builtin_ctzll(left)] = state->registers[__builtin_ctzll(left)];
}

static inline void advance(struct program *program, uint64_t units)
{
	program->location += units * program->cie->code_alignment;
}

static inline void read_cfa_register(struct program *program)
{
	program->cfa.reg = tt_cursor_uleb(&program->code);
	program->cfa.is_expression = false;
}

static inline void run_extended(struct program *program, uint8_t opcode)
{
	struct tt_cursor *code = &program->code;
	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* The walk strips every return address's signature. */
	case NEGATE_RA_STATE_WITH_PC:
		break;
	case DW_CFA_GNU_args_size:
		tt_cursor_uleb(code);
		break;
	case DW_CFA_set_loc:
		program->location =
			tt_encoded_pointer(code, program->section, program->cie->address_encoding,
					   program->cie->address_size);
		break;
	case DW_CFA_advance_loc1:
		advance(program, tt_cursor_u8(code));
		break;
	case DW_CFA_advance_loc2:
		advance(program, tt_cursor_u16(code));
		break;
	case DW_CFA_advance_loc4:
		advance(program, tt_cursor_u32(code));
		break;
	case DW_CFA_remember_state:
		remember_state(program);
		break;
	case DW_CFA_restore_state:
		restore_state(program);
		break;
	case DW_CFA_restore_extended:
		restore_place(program, tt_cursor_uleb(code));
		break;
	case DW_CFA_def_cfa_register:
		read_cfa_register(program);
		break;
	case DW_CFA_def_cfa:
		read_cfa_register(program);
		__attribute__((fallthrough));
	case DW_CFA_def_cfa_offset:
		program->cfa.offset = tt_cursor_uleb(code);
		break;
	case DW_CFA_def_cfa_sf:
		read_cfa_register(program);
		__attribute__((fallthrough));
	case DW_CFA_def_cfa_offset_sf:
		program->cfa.offset = scaled(program, tt_cursor_leb(code, true));
		break;
	case DW_CFA_def_cfa_expression:
		program->cfa.expression = read_expression(code, false);
		program->cfa.is_expression = true;
		break;
	default: {
		uint64_t column = tt_cursor_uleb(code);
		set_place(program, column, read_place(program, opcode));
	}
	}
}

/* Changes `row` by the instructions up to and including those for `address`. */
static bool run(const struct tt_span *section, const struct tt_fde *fde, uint64_t address,
		struct tt_unwind_row *row)
{
	struct state remembered[DEEPEST_STATE];
	struct program program = {
		.code = fde->instructions,
		.section = section,
		.cie = fde->cie,
		.location = fde->start,
		.cfa = {row->cfa.reg, (uint64_t)row->cfa.offset, row->cfa,
			row->cfa.kind != TT_PLACE_IS_REGISTER},
		.registers = row->registers,
		.remembered = remembered,
	};
	while (program.location <= address && tt_cursor_left(&program.code)) {
		uint8_t opcode = tt_cursor_u8(&program.code);
		uint8_t operand = opcode & OPERAND_BITS;
		switch (opcode & ~OPERAND_BITS) {
		case DW_CFA_advance_loc:
			advance(&program, operand);
			break;
		case DW_CFA_offset:
			set_place(&program, operand,
				  offset_place(&program, TT_PLACE_AT_OFFSET,
					       tt_cursor_uleb(&program.code)));
			break;
		case DW_CFA_restore:
			restore_place(&program, operand);
			break;
		default:
			run_extended(&program, opcode);
		}
	}
	row->cfa = program.cfa.is_expression ? program.cfa.expression
					     : register_place(TT_PLACE_IS_REGISTER, program.cfa.reg,
							      (int64_t)program.cfa.offset);
	return !program.code.failed;
}

bool tt_cfi_run_initial(const struct tt_span *section, struct tt_cie *cie,
			struct tt_cursor instructions)
{
	struct tt_fde whole = {.cie = cie, .instructions = instructions};
	return run(section, &whole, UINT64_MAX, &cie->initial_row);
}

bool tt_cfi_run(const struct tt_span *section, const struct tt_fde *fde, uint64_t address,
		struct tt_unwind_row *row)
{
	*row = fde->cie->initial_row;
	return run(section, fde, address, row) && row->cfa.kind != TT_PLACE_UNDEFINED;
}
