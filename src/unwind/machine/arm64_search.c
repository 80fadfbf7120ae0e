/* Only the instructions of prologues and epilogues are understood. That is enough: whatever else
 * changes a callee-saved register, the last load before the return undoes it. */
#include "unwind/machine/arm64_search.h"

#include "base/map.h"

enum {
	FIRST_SAVED = 19,
	FP = TT_ARM64_FP,
	LR = TT_ARM64_LR,
	SP = TT_ARM64_SP,
	MOST_STEPS = 8192,
	MOST_PATHS = 128,
	MOST_STORES = 40,
	FAR_JUMP = 16384,
	LONGEST_FRAMELESS = 4096,
};

enum value_kind {
	UNKNOWN,
	SUM,   /* The register `base` as it was at the start, plus `offset`. */
	LOADED /* The word that lay at that address. */
};

struct value {
	uint8_t kind;
	uint8_t base;
	int32_t offset;
};

struct store {
	struct value address, value;
};

struct path {
	uint64_t pc;
	unsigned calls;
	bool has_strayed;
	struct value registers[SP + 1];
	unsigned store_count;
	struct store stores[MOST_STORES];
};

struct search {
	const struct tt_span *code;
	TT_VECTOR(struct path) paths;
	struct tt_map visited;
	unsigned steps;
};

static struct value initial(unsigned reg)
{
	return (struct value){SUM, (uint8_t)reg, 0};
}

static struct path path_from(uint64_t pc)
{
	struct path path = {.pc = pc};
	for (unsigned reg = FIRST_SAVED; reg <= SP; reg++)
		path.registers[reg] = initial(reg);
	return path;
}

static bool equal(struct value a, struct value b)
{
	return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static struct value plus(struct value value, int64_t offset)
{
	if (value.kind != SUM || __builtin_add_overflow(value.offset, offset, &value.offset))
		return (struct value){UNKNOWN};
	return value;
}

static void store(struct path *path, unsigned reg, struct value address)
{
	struct value value = path->registers[reg];
	/* To save x30 as a call left it is the prologue of the next function. */
	path->has_strayed |= reg == LR && value.kind == UNKNOWN;
	unsigned at = 0;
	while (at < path->store_count && !equal(path->stores[at].address, address))
		at++;
	if (address.kind != SUM || at == MOST_STORES)
		return;
	path->stores[at] = (struct store){address, value};
	path->store_count = TT_MAX(path->store_count, at + 1);
}

static struct value load(const struct path *path, unsigned reg, struct value address)
{
	/* A slot that is written through sp and read through x29 may hold nothing yet. */
	bool is_unclear = address.kind != SUM || path->store_count == MOST_STORES;
	for (const struct store *at = path->stores; at < path->stores + path->store_count; at++) {
		if (equal(at->address, address))
			return at->value;
		is_unclear |= equal(at->value, initial(reg)) && at->address.base != address.base;
	}
	return (struct value){is_unclear ? UNKNOWN : LOADED, address.base, address.offset};
}

static void transfer(struct path *path, bool is_load, unsigned reg, struct value address)
{
	if (reg < FIRST_SAVED || reg == SP)
		return;
	if (is_load)
		path->registers[reg] = load(path, reg, address);
	else
		store(path, reg, address);
}

/* `mode` is as in the encoding: 1 moves the base afterwards, 3 moves it first. */
static struct value address_of(struct path *path, uint32_t instruction, unsigned mode,
			       int64_t offset)
{
	unsigned base = instruction >> 5 & 31;
	if (base != SP && base != FP)
		return (struct value){UNKNOWN};
	struct value before = path->registers[base];
	if (mode & 1)
		path->registers[base] = plus(before, offset);
	return mode == 1 ? before : plus(before, offset);
}

static void step_memory(struct path *path, uint32_t instruction)
{
	bool is_load = instruction >> 22 & 1, is_vector = instruction >> 26 & 1;
	unsigned size = instruction >> 30, reg = instruction & 31;
	if ((instruction & 0x3a000000) == 0x28000000) { /* ldp, stp */
		int64_t scale = is_vector ? 4 << size : 4 << (size >> 1);
		struct value address =
			address_of(path, instruction, instruction >> 23 & 3,
				   scale * tt_arm64_signed_field(instruction, 15, 7));
		if (is_vector || size != 2)
			return;
		transfer(path, is_load, reg, address);
		transfer(path, is_load, instruction >> 10 & 31, plus(address, 8));
	} else if ((instruction & 0x3b200000) == 0x38000000) { /* ldr, str: signed offset */
		struct value address = address_of(path, instruction, instruction >> 10 & 3,
						  tt_arm64_signed_field(instruction, 12, 9));
		if (!is_vector && size == 3 && !(instruction >> 23 & 1))
			transfer(path, is_load, reg, address);
	} else if ((instruction & 0xff800000) == 0xf9000000) { /* ldr, str: scaled offset */
		transfer(path, is_load, reg,
			 address_of(path, instruction, 0, 8L * (instruction >> 10 & 0xfff)));
	}
}

static void step(struct path *path, uint32_t instruction)
{
	unsigned target = instruction & 31, source = instruction >> 5 & 31;
	struct value *registers = path->registers;
	if ((instruction & 0xbf800000) == 0x91000000) { /* add or sub of an immediate, mov of sp */
		int64_t amount = (instruction >> 10 & 0xfff) << (instruction >> 22 & 1 ? 12 : 0);
		if (target >= FP)
			registers[target] =
				plus(source >= FP ? registers[source] : (struct value){UNKNOWN},
				     instruction >> 30 & 1 ? -amount : amount);
	} else if ((instruction & 0xbfe0001f) == 0x8b20001f || /* add or sub of a register to sp */
		   (instruction & 0xff80001f) == 0x9200001f || /* and sp */
		   (instruction & 0xffa0f81f) == 0x0420501f) { /* addvl sp */
		registers[SP] = (struct value){UNKNOWN};
	} else if ((instruction & 0xffe0ffff) == 0xaa0003fe) { /* mov x30, from a register */
		registers[LR] = (struct value){UNKNOWN};
	} else {
		step_memory(path, instruction);
	}
}

static struct tt_place place_of(struct value value, unsigned reg, struct value cfa)
{
	if (equal(value, initial(reg)))
		return (struct tt_place){.kind = TT_PLACE_SAME};
	if (value.kind != LOADED)
		return (struct tt_place){.kind = TT_PLACE_UNDEFINED};
	if (value.base == cfa.base)
		return (struct tt_place){.kind = TT_PLACE_AT_OFFSET,
					 .offset = (int64_t)value.offset - cfa.offset};
	return (struct tt_place){
		.kind = TT_PLACE_AT_REGISTER, .reg = value.base, .offset = value.offset};
}

/* A path that ran past a call that never returns, into the next function, has lost x30. */
static bool finish(const struct path *path, struct tt_unwind_row *row)
{
	struct value cfa = path->registers[SP];
	if (cfa.kind != SUM || cfa.offset < 0 ||
	    place_of(path->registers[LR], LR, cfa).kind == TT_PLACE_UNDEFINED)
		return false;
	*row = (struct tt_unwind_row){
		.cfa = {.kind = TT_PLACE_IS_REGISTER, .reg = cfa.base, .offset = cfa.offset},
		.return_column = LR,
	};
	for (unsigned reg = FIRST_SAVED; reg <= LR; reg++)
		row->registers[reg] = place_of(path->registers[reg], reg, cfa);
	return true;
}

static void postpone(struct search *search, const struct path *path, int64_t instructions)
{
	/* What follows a call in a cold part may be the cold part of another function. */
	if (search->paths.count == MOST_PATHS ||
	    (path->calls && 4 * instructions > FAR_JUMP && path->registers[LR].kind == UNKNOWN))
		return;
	if (tt_vector_push(&search->paths, *path))
		search->paths.items[search->paths.count - 1].pc += 4 * (uint64_t)instructions;
}

static void pass_call(struct path *path)
{
	path->registers[LR] = (struct value){UNKNOWN};
	path->calls++;
}

/* The width of a conditional branch's distance; 0 for another instruction. */
static unsigned branch_width(uint32_t instruction)
{
	if ((instruction & 0x7e000000) == 0x36000000) /* tbz, tbnz */
		return 14;
	/* b.cond, cbz, cbnz */
	return instruction >> 24 == 0x54 || (instruction & 0x7e000000) == 0x34000000 ? 19 : 0;
}

/* Runs a path to the end of its basic block. True if it returns there. */
static bool follow(struct search *search, struct path *path)
{
	for (; !path->has_strayed && ++search->steps < MOST_STEPS; path->pc += 4) {
		uint32_t instruction = tt_arm64_instruction(search->code, path->pc);
		unsigned width = branch_width(instruction);
		if (width) {
			postpone(search, path, 1);
			postpone(search, path, tt_arm64_signed_field(instruction, 5, width));
			return false;
		}
		if ((instruction & 0xfc000000) == 0x14000000) { /* b */
			postpone(search, path, tt_arm64_signed_field(instruction, 0, 26));
			return false;
		}
		if (tt_arm64_call_kind(instruction) != TT_CALL_NONE) {
			pass_call(path);
			postpone(search, path, 1);
			return false;
		}
		/* ret, retaa, retab; or br x16 or x17, the registers for stubs and tail calls */
		if ((instruction & 0xfe000000) == 0xd6000000)
			return instruction == 0xd65f03c0 || (instruction | 0x400) == 0xd65f0fff ||
			       (instruction | 0x20) == 0xd61f0220;
		if (instruction >> 16 == 0 ||
		    (instruction & 0xffe0001f) == 0xd4200000) /* udf, brk */
			return false;
		step(path, instruction);
	}
	return false;
}

static struct path take_fewest_calls(struct search *search)
{
	struct path *paths = search->paths.items;
	size_t best = 0;
	for (size_t i = 1; i < search->paths.count; i++)
		if (paths[i].calls <= paths[best].calls)
			best = i;
	struct path path = paths[best];
	paths[best] = paths[--search->paths.count];
	return path;
}

enum tt_code_verdict tt_arm64_row_from_code(const struct tt_span *code, uint64_t pc,
					    struct tt_unwind_row *row)
{
	struct search search = {.code = code};
	struct path path = path_from(pc);
	if (tt_arm64_call_kind(tt_arm64_instruction(code, pc - 4)) != TT_CALL_NONE)
		pass_call(&path);
	postpone(&search, &path, 0);

	bool found = false;
	while (search.paths.count && !found && search.steps < MOST_STEPS) {
		path = take_fewest_calls(&search);
		if (tt_map_intern(&search.visited, path.pc, search.steps) == search.steps)
			found = follow(&search, &path) && finish(&path, row);
	}
	tt_vector_free(&search.paths);
	tt_map_free(&search.visited);
	return found ? TT_CODE_ROW : TT_CODE_UNCLEAR;
}

bool tt_arm64_is_frameless(const struct tt_span *code, uint64_t entry, uint64_t pc)
{
	if (pc - entry > LONGEST_FRAMELESS)
		return false;
	struct path path = path_from(entry);
	for (; path.pc < pc; path.pc += 4) {
		uint32_t instruction = tt_arm64_instruction(code, path.pc);
		step(&path, instruction);
		if (!instruction || tt_arm64_call_kind(instruction) != TT_CALL_NONE ||
		    !equal(path.registers[SP], initial(SP)))
			return false;
	}
	return true;
}
