#include "unwind/registers.h"

#include "unwind/cfi_entry.h"
#include "unwind/expression.h"

/* Bounds the work, and the recursion, that one row can cause. */
enum {
	TRACE_STEPS = 256,
	TRACE_NESTING = 8
};
/* Below the stack pointer by no more than this, a value is in the red zone and was not copied. */
enum {
	RED_ZONE = 512
};

struct trace {
	const struct tt_walk *walk;
	size_t step;
	unsigned nesting;
	unsigned *steps_left;
	uint64_t *missed; /* The last address that could not be read. */
};

bool tt_sampled_register(const struct tt_walk *walk, unsigned reg, uint64_t *value)
{
	int bit = reg < TT_REGISTER_COUNT ? walk->machine->perf_bit[reg] : -1;
	if (bit < 0 || !(walk->register_mask >> bit & 1))
		return false;
	struct tt_cursor registers = walk->registers;
	uint64_t earlier = walk->register_mask & ((UINT64_C(1) << bit) - 1);
	tt_cursor_bytes(&registers, sizeof(uint64_t) * tt_count_bits(earlier));
	*value = tt_cursor_u64(&registers) & tt_word_mask(walk->machine->word_size);
	return !registers.failed;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *value)
{
	const struct trace *trace = context;
	if (tt_walk_read(trace->walk, address, size, value))
		return true;
	*trace->missed = address;
	return false;
}

/* NOLINTBEGIN(misc-no-recursion): TRACE_NESTING bounds it. */
static bool read_register(void *context, unsigned reg, uint64_t *value);

/* What a place says, before any load that it ends with. */
static bool locate(struct trace *trace, const struct tt_place *place, const uint64_t *cfa,
		   uint64_t *value)
{
	uint8_t word_size = trace->walk->machine->word_size;
	switch (place->kind) {
	case TT_PLACE_AT_OFFSET:
	case TT_PLACE_IS_OFFSET:
		if (!cfa)
			return false;
		*value = *cfa;
		break;
	case TT_PLACE_AT_REGISTER:
	case TT_PLACE_IS_REGISTER:
		if (!read_register(trace, place->reg, value))
			return false;
		break;
	case TT_PLACE_AT_EXPRESSION:
	case TT_PLACE_IS_EXPRESSION: {
		struct tt_expression_frame frame = {read_register, read_memory, trace, word_size};
		return tt_expression_evaluate(place, &frame, cfa, value);
	}
	default:
		return false;
	}
	*value = (*value + (uint64_t)place->offset) & tt_word_mask(word_size);
	return true;
}

static bool is_in_memory(const struct tt_place *place)
{
	return place->kind == TT_PLACE_AT_OFFSET || place->kind == TT_PLACE_AT_REGISTER ||
	       place->kind == TT_PLACE_AT_EXPRESSION;
}

/* The value that the step's caller has in `reg`. */
static bool recover(struct trace *trace, const struct tt_unwind_row *row, unsigned reg,
		    uint64_t cfa, uint64_t *value, uint64_t *slot)
{
	const struct tt_place *place = &row->registers[reg];
	const struct tt_step *step = &trace->walk->steps.items[trace->step];
	if (place->kind == TT_PLACE_SAME)
		return read_register(trace, reg, value);
	if (!locate(trace, place, &cfa, value))
		return false;
	if (!is_in_memory(place))
		return true;
	/* In an epilogue, tables go on naming the slot of a register that has been popped. */
	if (step->interrupted && step->sp - *value - 1 < RED_ZONE &&
	    (reg != row->return_column || trace->walk->machine->link))
		return read_register(trace, reg, value);
	*slot = *value;
	return read_memory(trace, *slot, trace->walk->machine->word_size, value);
}

static bool read_register(void *context, unsigned reg, uint64_t *value)
{
	struct trace trace = *(struct trace *)context;
	const struct tt_walk *walk = trace.walk;
	const struct tt_step *step = &walk->steps.items[trace.step];
	if (reg == walk->machine->sp || reg == walk->machine->fp || reg == walk->machine->pc) {
		*value = reg == walk->machine->sp   ? step->sp
			 : reg == walk->machine->fp ? step->fp
						    : step->pc;
		return true;
	}
	if (reg >= TT_REGISTER_COUNT || trace.nesting++ == TRACE_NESTING)
		return false;
	while (trace.step) {
		step = &walk->steps.items[--trace.step];
		struct tt_visit visit = tt_walk_visit(walk, step);
		struct tt_unwind_row row;
		if (!*trace.steps_left || step->method == TT_BY_SEARCH ||
		    !tt_sites_row(walk->sites, &visit, step->method, &row))
			return false;
		--*trace.steps_left;
		uint64_t cfa;
		uint64_t slot;
		if (row.registers[reg].kind != TT_PLACE_SAME)
			return locate(&trace, &row.cfa, NULL, &cfa) &&
			       recover(&trace, &row, reg, cfa, value, &slot);
	}
	return tt_sampled_register(walk, reg, value);
}
/* NOLINTEND(misc-no-recursion) */

enum tt_walk_end tt_apply_row(const struct tt_walk *walk, const struct tt_unwind_row *row,
			      struct tt_step *caller)
{
	const struct tt_machine *machine = walk->machine;
	if (row->registers[row->return_column].kind == TT_PLACE_UNDEFINED)
		return TT_WALK_FIRST_FRAME;
	unsigned steps_left = TRACE_STEPS;
	uint64_t missed = 0;
	struct trace trace = {walk, walk->steps.count - 1, 0, &steps_left, &missed};
	const struct tt_step *step = &walk->steps.items[trace.step];
	*caller = (struct tt_step){.interrupted = row->signal_frame};
	uint64_t cfa = 0;
	uint64_t slot;
	bool found = locate(&trace, &row->cfa, NULL, &cfa) &&
		     recover(&trace, row, row->return_column, cfa, &caller->pc, &caller->slot);
	caller->sp = cfa;
	if (found && row->registers[machine->sp].kind != TT_PLACE_SAME)
		found = recover(&trace, row, machine->sp, cfa, &caller->sp, &slot);
	/* A lost frame pointer matters only to a caller that uses it, which will then fail. */
	if (found && !recover(&trace, row, machine->fp, cfa, &caller->fp, &slot))
		caller->fp = 0;
	if (missed >= step->sp)
		return TT_WALK_NEEDS_MEMORY;
	caller->pc &= machine->address_mask;
	return found ? TT_WALK_GOES_ON : TT_WALK_BAD_FRAME;
}
