#include "unwind/expression.h"

#include <dwarf.h>

#include "base/cursor.h"

enum {
	STACK_SIZE = 64,
	MOST_STEPS = 1024,
};

/* Any fault fails `code`, which ends the evaluation. */
struct evaluation {
	struct tt_cursor code;
	const uint8_t *start;
	const struct tt_expression_frame *frame;
	unsigned unused_bits; /* Of 64, above the machine's word. */
	size_t depth;
	uint64_t stack[STACK_SIZE];
};

static bool require(struct evaluation *state, bool condition)
{
	if (!condition)
		tt_cursor_fail(&state->code);
	return condition;
}

static void push(struct evaluation *state, uint64_t value)
{
	if (require(state, state->depth < STACK_SIZE))
		state->stack[state->depth++] = value & UINT64_MAX >> state->unused_bits;
}

static uint64_t pop(struct evaluation *state)
{
	return require(state, state->depth > 0) ? state->stack[--state->depth] : 0;
}

static void pick(struct evaluation *state, size_t below_top)
{
	if (require(state, below_top < state->depth))
		push(state, state->stack[state->depth - 1 - below_top]);
}

/* Moves the top value down under the next `count`. */
static void sink(struct evaluation *state, size_t count)
{
	if (!require(state, count < state->depth))
		return;
	uint64_t *bottom = &state->stack[state->depth - 1 - count];
	uint64_t top = bottom[count];
	memmove(bottom + 1, bottom, count * sizeof(*bottom));
	*bottom = top;
}

static int64_t sign_extend(uint64_t value, unsigned unused_bits)
{
	return (int64_t)(value << unused_bits) >> unused_bits;
}

static void push_register(struct evaluation *state, uint64_t reg, bool has_offset)
{
	uint64_t value = 0;
	uint64_t offset = has_offset ? (uint64_t)tt_cursor_sleb(&state->code) : 0;
	const struct tt_expression_frame *frame = state->frame;
	if (require(state, reg < TT_REGISTER_COUNT &&
				   frame->read_register(frame->context, (unsigned)reg, &value)))
		push(state, value + offset);
}

static void dereference(struct evaluation *state, size_t size)
{
	uint64_t value = 0;
	uint64_t address = pop(state);
	const struct tt_expression_frame *frame = state->frame;
	if (require(state, !state->code.failed && size && size <= frame->word_size &&
				   frame->read_memory(frame->context, address, size, &value)))
		push(state, value);
}

/* DW_OP_const1u to DW_OP_const8s: unsigned and signed take turns, and the size doubles. */
static void push_constant(struct evaluation *state, unsigned variant)
{
	unsigned size = 1U << variant / 2;
	uint64_t value = tt_cursor_sized(&state->code, size);
	push(state, variant % 2 ? (uint64_t)sign_extend(value, 64 - 8 * size) : value);
}

static void branch(struct evaluation *state, bool taken)
{
	int16_t distance = (int16_t)tt_cursor_u16(&state->code);
	ptrdiff_t target = state->code.at - state->start + distance;
	if (taken && require(state, !state->code.failed && target >= 0 &&
					    target <= state->code.end - state->start))
		state->code.at = state->start + target;
}

static uint64_t combine(struct evaluation *state, uint8_t operation, uint64_t a, uint64_t b)
{
	int64_t signed_a = sign_extend(a, state->unused_bits);
	int64_t signed_b = sign_extend(b, state->unused_bits);
	switch (operation) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (!require(state, signed_b != 0))
			return 0;
		return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
	case DW_OP_mod:
		return require(state, b != 0) ? a % b : 0;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)(signed_a >> TT_MIN(b, 63));
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		return require(state, false);
	}
}

static uint64_t calculate(struct evaluation *state, uint8_t operation)
{
	uint64_t top = pop(state);
	switch (operation) {
	case DW_OP_abs:
		return sign_extend(top, state->unused_bits) < 0 ? -top : top;
	case DW_OP_neg:
		return -top;
	case DW_OP_not:
		return ~top;
	case DW_OP_plus_uconst:
		return top + tt_cursor_uleb(&state->code);
	default:
		return combine(state, operation, pop(state), top);
	}
}

/* DW_OP_addr is refused with the unknown operations: it would need the image's load address. */
static void step(struct evaluation *state)
{
	struct tt_cursor *code = &state->code;
	uint8_t operation = tt_cursor_u8(code);
	switch (operation) {
	case DW_OP_nop:
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(state, operation - (unsigned)DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_const8s:
		push_constant(state, operation - (unsigned)DW_OP_const1u);
		break;
	case DW_OP_constu:
	case DW_OP_consts:
		push(state, tt_cursor_leb(code, operation == DW_OP_consts));
		break;
	case DW_OP_reg0 ... DW_OP_reg31:
		push_register(state, operation - (unsigned)DW_OP_reg0, false);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(state, operation - (unsigned)DW_OP_breg0, true);
		break;
	case DW_OP_regx:
	case DW_OP_bregx:
		push_register(state, tt_cursor_uleb(code), operation == DW_OP_bregx);
		break;
	case DW_OP_deref:
		dereference(state, state->frame->word_size);
		break;
	case DW_OP_deref_size:
		dereference(state, tt_cursor_u8(code));
		break;
	case DW_OP_drop:
		pop(state);
		break;
	case DW_OP_dup:
	case DW_OP_over:
		pick(state, operation == DW_OP_over);
		break;
	case DW_OP_pick:
		pick(state, tt_cursor_u8(code));
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		sink(state, operation == DW_OP_swap ? 1 : 2);
		break;
	case DW_OP_skip:
	case DW_OP_bra:
		branch(state, operation == DW_OP_skip || pop(state));
		break;
	default:
		push(state, calculate(state, operation));
	}
}

static bool evaluate_loaded(const struct tt_place *place, const struct tt_expression_frame *frame,
			    uint64_t *result)
{
	uint64_t base = 0;
	if (!frame->read_register(frame->context, place->reg, &base) ||
	    !frame->read_memory(frame->context, base + (uint64_t)place->loaded.slot,
				frame->word_size, result))
		return false;
	*result += (uint64_t)place->loaded.addend;
	return true;
}

bool tt_expression_evaluate(const struct tt_place *place, const struct tt_expression_frame *frame,
			    const uint64_t *cfa, uint64_t *result)
{
	if (!place->expression_length)
		return evaluate_loaded(place, frame, result);
	struct evaluation state; /* Not cleared: most of it is the stack. */
	state.code = tt_cursor_over(place->expression, place->expression_length);
	state.start = place->expression;
	state.frame = frame;
	state.unused_bits = frame->word_size == 4 ? 32 : 0;
	state.depth = 0;
	if (cfa)
		push(&state, *cfa);
	for (unsigned steps = 0; tt_cursor_left(&state.code); steps++)
		if (require(&state, steps < MOST_STEPS))
			step(&state);
	*result = pop(&state);
	return !state.code.failed;
}
