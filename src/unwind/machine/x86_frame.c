#include "unwind/machine/x86_frame.h"

/* After the registers come symbols for what each cell held at the start, then the unknowns. */
enum {
	MOST_CELLS = 2048,
	FIRST_LOADED = TT_X86_REGISTERS,
	FIRST_UNKNOWN = FIRST_LOADED + MOST_CELLS,
	RETURN_COLUMN = 16,
};

static const uint8_t dwarf_numbers[TT_X86_REGISTERS] = {0, 2, 1,  3,  7,  6,  4,  5,
							8, 9, 10, 11, 12, 13, 14, 15};

static struct tt_x86_value plus(struct tt_x86_value value, int32_t offset)
{
	return (struct tt_x86_value){value.symbol, value.offset + (uint32_t)offset};
}

static bool equal(struct tt_x86_value a, struct tt_x86_value b)
{
	return a.symbol == b.symbol && a.offset == b.offset;
}

struct tt_x86_value tt_x86_unknown(struct tt_x86_memory *memory)
{
	return (struct tt_x86_value){FIRST_UNKNOWN + memory->unknowns++, 0};
}

static void forget(struct tt_x86_frame *frame, struct tt_x86_memory *memory, unsigned registers)
{
	for (; registers; registers &= registers - 1)
		frame->registers[__builtin_ctz(registers)] = tt_x86_unknown(memory);
}

static void add_cell(struct tt_x86_frame *frame, struct tt_x86_memory *memory,
		     struct tt_x86_cell cell)
{
	cell.previous = frame->last_cell;
	if (memory->cells.count < MOST_CELLS && tt_vector_push(&memory->cells, cell))
		frame->last_cell = (uint32_t)memory->cells.count;
	else
		memory->exhausted = true;
}

static void store(struct tt_x86_frame *frame, struct tt_x86_memory *memory,
		  struct tt_x86_value address, struct tt_x86_value content)
{
	add_cell(frame, memory,
		 (struct tt_x86_cell){address, content, .is_early_store = !frame->has_called});
}

static struct tt_x86_value load(struct tt_x86_frame *frame, struct tt_x86_memory *memory,
				struct tt_x86_value address)
{
	for (uint32_t at = frame->last_cell; at; at = memory->cells.items[at - 1].previous)
		if (equal(memory->cells.items[at - 1].address, address))
			return memory->cells.items[at - 1].content;
	if (address.symbol >= FIRST_UNKNOWN)
		return tt_x86_unknown(memory);
	struct tt_x86_value content = {FIRST_LOADED + (uint32_t)memory->cells.count, 0};
	add_cell(frame, memory, (struct tt_x86_cell){address, content});
	return memory->exhausted ? tt_x86_unknown(memory) : content;
}

static void push(struct tt_x86_frame *frame, struct tt_x86_memory *memory,
		 struct tt_x86_value value)
{
	frame->registers[TT_RSP].offset -= 8;
	store(frame, memory, frame->registers[TT_RSP], value);
}

static struct tt_x86_value pop(struct tt_x86_frame *frame, struct tt_x86_memory *memory)
{
	struct tt_x86_value value = load(frame, memory, frame->registers[TT_RSP]);
	frame->registers[TT_RSP].offset += 8;
	return value;
}

static struct tt_x86_value address_of(const struct tt_x86_frame *frame,
				      struct tt_x86_memory *memory,
				      const struct tt_x86_instruction *instruction)
{
	return instruction->base < TT_X86_REGISTERS
		       ? plus(frame->registers[instruction->base], instruction->displacement)
		       : tt_x86_unknown(memory);
}

static struct tt_x86_value read_rm(struct tt_x86_frame *frame, struct tt_x86_memory *memory,
				   const struct tt_x86_instruction *instruction)
{
	if (instruction->rm < TT_X86_REGISTERS)
		return frame->registers[instruction->rm];
	if (instruction->base >= TT_X86_REGISTERS)
		return tt_x86_unknown(memory);
	return load(frame, memory, address_of(frame, memory, instruction));
}

static void write_rm(struct tt_x86_frame *frame, struct tt_x86_memory *memory,
		     const struct tt_x86_instruction *instruction, struct tt_x86_value value)
{
	if (instruction->rm < TT_X86_REGISTERS)
		frame->registers[instruction->rm] = value;
	else if (instruction->base < TT_X86_REGISTERS)
		store(frame, memory, address_of(frame, memory, instruction), value);
}

static bool step_stack(struct tt_x86_frame *frame, struct tt_x86_memory *memory,
		       const struct tt_x86_instruction *instruction)
{
	struct tt_x86_value *registers = frame->registers;
	switch (instruction->opcode) {
	case 0x50 ... 0x57: /* push */
		push(frame, memory, registers[instruction->reg]);
		return true;
	case 0x58 ... 0x5f: /* pop */
		registers[instruction->reg] = pop(frame, memory);
		return true;
	case 0x68: /* push of an immediate, the flags, fs or gs */
	case 0x6a:
	case 0x9c:
	case 0x1a0:
	case 0x1a8:
		push(frame, memory, tt_x86_unknown(memory));
		return true;
	case 0x9d: /* pop of the flags, fs or gs */
	case 0x1a1:
	case 0x1a9:
		pop(frame, memory);
		return true;
	case 0x8f: /* pop r/m */
		write_rm(frame, memory, instruction, pop(frame, memory));
		return true;
	case 0xff: /* push r/m */
		if (instruction->extension == 6)
			push(frame, memory, read_rm(frame, memory, instruction));
		return instruction->extension == 6;
	case 0xc8: /* enter */
		push(frame, memory, registers[TT_RBP]);
		registers[TT_RBP] = registers[TT_RSP];
		registers[TT_RSP] = tt_x86_unknown(memory);
		return true;
	case 0xc9: /* leave */
		registers[TT_RSP] = registers[TT_RBP];
		registers[TT_RBP] = pop(frame, memory);
		return true;
	default:
		return false;
	}
}

/* The 64-bit instructions that carry a value along. */
static bool step_move(struct tt_x86_frame *frame, struct tt_x86_memory *memory,
		      const struct tt_x86_instruction *instruction)
{
	struct tt_x86_value *reg = &frame->registers[instruction->reg], old = *reg;
	uint32_t immediate = (uint32_t)instruction->immediate;
	switch (instruction->opcode) {
	case 0x81: /* add or sub of an immediate */
	case 0x83:
		if (instruction->rm >= TT_X86_REGISTERS ||
		    (instruction->extension != 0 && instruction->extension != 5))
			return false;
		frame->registers[instruction->rm].offset +=
			instruction->extension ? -immediate : immediate;
		return true;
	case 0x87: { /* xchg */
		struct tt_x86_value other = read_rm(frame, memory, instruction);
		write_rm(frame, memory, instruction, old);
		*reg = other;
		return true;
	}
	case 0x90 ... 0x97: /* xchg with rax */
		*reg = frame->registers[TT_RAX];
		frame->registers[TT_RAX] = old;
		return true;
	case 0x89: /* mov */
		write_rm(frame, memory, instruction, old);
		return true;
	case 0x8b:
		*reg = read_rm(frame, memory, instruction);
		return true;
	case 0x8d: /* lea */
		*reg = address_of(frame, memory, instruction);
		return true;
	default:
		return false;
	}
}

void tt_x86_frame_start(struct tt_x86_frame *frame)
{
	*frame = (struct tt_x86_frame){0};
	for (uint32_t reg = 0; reg < TT_X86_REGISTERS; reg++)
		frame->registers[reg].symbol = reg;
}

void tt_x86_frame_step(struct tt_x86_frame *frame, struct tt_x86_memory *memory,
		       const struct tt_x86_instruction *instruction)
{
	if (!step_stack(frame, memory, instruction) &&
	    !(instruction->is_wide && step_move(frame, memory, instruction)))
		forget(frame, memory, tt_x86_written(instruction));
}

void tt_x86_frame_call(struct tt_x86_frame *frame, struct tt_x86_memory *memory)
{
	forget(frame, memory, UINT16_MAX & ~(TT_X86_CALLEE_SAVED | 1U << TT_RSP));
	frame->has_called = true;
}

/* Where a value lay at the start, or NULL if it is not simply a word of memory. */
static const struct tt_x86_value *origin(const struct tt_x86_memory *memory,
					 struct tt_x86_value value)
{
	if (value.symbol < FIRST_LOADED || value.symbol >= FIRST_UNKNOWN || value.offset)
		return NULL;
	return &memory->cells.items[value.symbol - FIRST_LOADED].address;
}

/* A prologue may save a register through rsp for an epilogue that loads it through rbp. If the
 * run began between `mov %rsp, %rbp` and the save, the slot that is loaded holds nothing yet. */
static bool may_be_unsaved(const struct tt_x86_frame *frame, const struct tt_x86_memory *memory,
			   uint32_t reg, struct tt_x86_value slot)
{
	for (uint32_t at = frame->last_cell; at; at = memory->cells.items[at - 1].previous) {
		const struct tt_x86_cell *cell = &memory->cells.items[at - 1];
		if (cell->is_early_store && equal(cell->content, (struct tt_x86_value){reg, 0}) &&
		    cell->address.symbol != slot.symbol &&
		    (cell->address.symbol == TT_RSP || cell->address.symbol >= FIRST_UNKNOWN) &&
		    slot.symbol != TT_RSP)
			return true;
	}
	return false;
}

static struct tt_place register_place(uint8_t kind, struct tt_x86_value value)
{
	if (value.symbol >= TT_X86_REGISTERS)
		return (struct tt_place){.kind = TT_PLACE_UNDEFINED};
	return (struct tt_place){
		.kind = kind, .reg = dwarf_numbers[value.symbol], .offset = (int32_t)value.offset};
}

static struct tt_place cfa_place(const struct tt_x86_memory *memory, struct tt_x86_value cfa)
{
	const struct tt_x86_value *slot = origin(memory, (struct tt_x86_value){cfa.symbol, 0});
	if (!slot || slot->symbol >= TT_X86_REGISTERS)
		return register_place(TT_PLACE_IS_REGISTER, cfa);
	return (struct tt_place){.kind = TT_PLACE_IS_EXPRESSION,
				 .reg = dwarf_numbers[slot->symbol],
				 .loaded = {(int32_t)slot->offset, (int32_t)cfa.offset}};
}

static struct tt_place slot_place(struct tt_x86_value slot, struct tt_x86_value cfa)
{
	if (slot.symbol != cfa.symbol)
		return register_place(TT_PLACE_AT_REGISTER, slot);
	return (struct tt_place){.kind = TT_PLACE_AT_OFFSET,
				 .offset = (int32_t)(slot.offset - cfa.offset)};
}

static struct tt_place saved_place(const struct tt_x86_frame *frame,
				   const struct tt_x86_memory *memory, uint32_t reg,
				   struct tt_x86_value cfa)
{
	struct tt_x86_value value = frame->registers[reg];
	if (equal(value, (struct tt_x86_value){reg, 0}))
		return (struct tt_place){.kind = TT_PLACE_SAME};
	const struct tt_x86_value *slot = origin(memory, value);
	if (!(TT_X86_CALLEE_SAVED >> reg & 1) ||
	    (slot && may_be_unsaved(frame, memory, reg, *slot)))
		return (struct tt_place){.kind = TT_PLACE_UNDEFINED};
	return slot ? slot_place(*slot, cfa) : register_place(TT_PLACE_IS_REGISTER, value);
}

bool tt_x86_frame_row(const struct tt_x86_frame *frame, struct tt_x86_memory *memory,
		      uint32_t popped, struct tt_unwind_row *row)
{
	struct tt_x86_frame end = *frame;
	const struct tt_x86_value *slot = origin(memory, pop(&end, memory));
	if (!slot || memory->exhausted)
		return false;
	struct tt_x86_value cfa = plus(end.registers[TT_RSP], (int32_t)popped);
	/* V8 moves the return address up over a varying number of arguments. Its callers have a
	 * frame pointer, so the CFA need only lie above the return address. */
	if (cfa.symbol >= FIRST_UNKNOWN)
		cfa = plus(*slot, 8);
	if (slot->symbol != cfa.symbol || (int32_t)(cfa.offset - slot->offset) < 8 ||
	    (cfa.symbol == TT_RSP && (int32_t)cfa.offset < 8))
		return false;

	*row = (struct tt_unwind_row){.cfa = cfa_place(memory, cfa),
				      .return_column = RETURN_COLUMN};
	row->registers[RETURN_COLUMN] = slot_place(*slot, cfa);
	for (uint32_t reg = 0; reg < TT_X86_REGISTERS; reg++)
		if (reg != TT_RSP)
			row->registers[dwarf_numbers[reg]] = saved_place(&end, memory, reg, cfa);
	return row->cfa.kind != TT_PLACE_UNDEFINED;
}
