/* Any path that the processor could take gives the right row. The danger is a call that never
 * returns, since other code follows it. So the least doubtful path is followed first, and one
 * that has passed a call must end as the calling convention says it would. */
#include "unwind/machine/x86_search.h"

#include "base/map.h"
#include "unwind/machine/tables.h"
#include "unwind/machine/x86_frame.h"

enum {
	MOST_STEPS = 8192,
	MOST_PATHS = 256,
	/* A longer jump is taken to lead to another function, or to a function's cold part. */
	FAR_JUMP = 16384,
	PEEK_STEPS = 2048,
	RESULT_STEPS = 4,
	MOST_PADDING = 64,

	DOUBT_CALL = 1,
	DOUBT_PADDING = 8,
	DOUBT_FAR_BRANCH = 16,
};

enum flow {
	FLOW_ON,
	FLOW_CALL,
	FLOW_BRANCH,
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_HALT,
	FLOW_TRAP,
};

struct path {
	struct tt_x86_frame frame;
	uint64_t pc;
	unsigned doubt;
	/* rsp at the last call or else the start, and whether a saved register was popped since. */
	struct tt_x86_value body_sp;
	bool has_popped_saved;
	/* rsp at the first and the last call to code that is not known to return. */
	bool is_past_call;
	struct tt_x86_value first_call_sp, last_call_sp;
	/* Nothing shows that one of those, since the last far jump, was meant to return. */
	bool may_have_strayed;
};

struct search {
	const struct tt_span *code;
	struct tt_x86_memory memory;
	TT_VECTOR(struct path) paths;
	struct tt_map visited; /* From the start of each block to its place in block_sps. */
	TT_VECTOR(struct tt_x86_value) block_sps;
	unsigned steps;
	bool has_halted, has_lost_path, has_guess, has_row;
	struct tt_unwind_row *row;
};

static enum flow flow_of(const struct tt_x86_instruction *instruction)
{
	switch (instruction->opcode) {
	case 0xe8:
		return FLOW_CALL;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		return FLOW_BRANCH;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xc2:
	case 0xc3:
		return FLOW_RETURN;
	case 0xf4:
		return FLOW_HALT;
	case 0xff:
		if (instruction->extension == 2)
			return FLOW_CALL;
		if (instruction->extension == 4)
			return FLOW_INDIRECT_JUMP;
		return instruction->extension < 2 || instruction->extension == 6 ? FLOW_ON
										 : FLOW_TRAP;
	case 0x00: /* add %al, (%rax) is how zeros read. */
		return instruction->base == TT_RAX && instruction->reg == TT_RAX ? FLOW_TRAP
										 : FLOW_ON;
	case 0xca ... 0xcc: /* far returns, int3 */
	case 0xcf:	    /* iret */
	case 0x107:	    /* sysret */
	case 0x10b:	    /* ud2, ud1, ud0 */
	case 0x1b9:
	case 0x1ff:
		return FLOW_TRAP;
	default:
		return FLOW_ON;
	}
}

static bool decode_at(const struct tt_span *code, uint64_t address,
		      struct tt_x86_instruction *instruction)
{
	return tt_x86_decode(tt_code_at(code, address), instruction);
}

static bool is_nop(const struct tt_x86_instruction *instruction)
{
	return instruction->opcode == 0x11f ||
	       (instruction->opcode == 0x90 && instruction->reg == TT_RAX &&
		instruction->prefix != 0xf3);
}

/* The path has just passed the instruction. */
static uint64_t target_of(const struct path *path, const struct tt_x86_instruction *jump)
{
	return path->pc + (uint64_t)jump->immediate;
}

static bool is_far(const struct tt_x86_instruction *jump)
{
	return jump->immediate > FAR_JUMP || jump->immediate < -FAR_JUMP;
}

/* Whether a function runs into a `ret` before any call, taking only the jumps that it must. */
static bool plainly_returns(struct search *search, uint64_t pc)
{
	struct tt_x86_instruction instruction;
	for (unsigned steps = 0; steps < PEEK_STEPS && decode_at(search->code, pc, &instruction);
	     steps++) {
		enum flow flow = flow_of(&instruction);
		if (flow != FLOW_ON && flow != FLOW_BRANCH &&
		    (flow != FLOW_JUMP || instruction.immediate < 0))
			return flow == FLOW_RETURN;
		pc += instruction.length +
		      (flow == FLOW_JUMP ? (uint64_t)instruction.immediate : 0);
	}
	return false;
}

static void postpone(struct search *search, const struct path *path)
{
	if (tt_map_get(&search->visited, path->pc) == TT_NONE &&
	    (search->paths.count == MOST_PATHS || !tt_vector_push(&search->paths, *path)))
		search->has_lost_path = true;
}

/* Of equals the newest, so that the search goes deep. */
static struct path take_least_doubtful(struct search *search)
{
	struct path *paths = search->paths.items;
	size_t best = 0;
	for (size_t i = 1; i < search->paths.count; i++)
		if (paths[i].doubt <= paths[best].doubt)
			best = i;
	struct path path = paths[best];
	paths[best] = paths[--search->paths.count];
	return path;
}

static bool tests_result(const struct tt_x86_instruction *instruction)
{
	switch (instruction->opcode) {
	case 0x3c ... 0x3d: /* cmp and test, of rax with an immediate */
	case 0xa8 ... 0xa9:
		return true;
	case 0x80 ... 0x83: /* arithmetic with an immediate */
	case 0x84 ... 0x85: /* test */
		return instruction->rm == TT_RAX;
	default:
		return false;
	}
}

/* Whether the code after a call begins by testing what the call gave. */
static bool expects_result(const struct tt_span *code, uint64_t pc)
{
	struct tt_x86_instruction next;
	for (unsigned steps = 0; steps < RESULT_STEPS && decode_at(code, pc, &next); steps++) {
		if (tests_result(&next))
			return true;
		if (flow_of(&next) != FLOW_ON || tt_x86_written(&next) & 1U << TT_RAX)
			break;
		pc += next.length;
	}
	return false;
}

static uint64_t skip_padding(const struct tt_span *code, uint64_t pc)
{
	struct tt_x86_instruction next;
	for (uint64_t end = pc + MOST_PADDING;
	     pc < end && decode_at(code, pc, &next) && is_nop(&next);)
		pc += next.length;
	return pc;
}

/* rsp is a multiple of 16 at every call. A path that has run on into the next function is off
 * by 8, the return address that was never pushed. */
static bool are_aligned(struct tt_x86_value a, struct tt_x86_value b)
{
	return a.symbol != b.symbol || (a.offset - b.offset) % 16 == 0;
}

static bool pass_doubtful_call(const struct tt_span *code, struct path *path)
{
	struct tt_x86_value sp = path->frame.registers[TT_RSP];
	if (!path->is_past_call)
		path->first_call_sp = sp;
	else if (!are_aligned(sp, path->last_call_sp))
		return false;
	path->is_past_call = true;
	path->last_call_sp = sp;
	if (expects_result(code, path->pc))
		return true;

	uint64_t next = skip_padding(code, path->pc);
	path->may_have_strayed = true;
	path->doubt += next == path->pc ? DOUBT_CALL : DOUBT_PADDING;
	return !tt_code_matches(code, next, "\xf3\x0f\x1e\xfa", 4); /* endbr64 */
}

/* Goes on at path->pc, where a call ends. `callee` is 0 if it is not known. */
static void resume_after_call(struct search *search, struct path *path, uint64_t callee)
{
	path->body_sp = path->frame.registers[TT_RSP];
	path->has_popped_saved = false;
	if ((callee && plainly_returns(search, callee)) || pass_doubtful_call(search->code, path))
		postpone(search, path);
	else
		search->has_lost_path = true;
}

static bool fits_call(const struct path *path, struct tt_x86_value call_sp)
{
	struct tt_x86_value cfa = path->frame.registers[TT_RSP];
	cfa.offset += 8;
	return cfa.symbol != call_sp.symbol ||
	       (are_aligned(cfa, call_sp) && (int32_t)(cfa.offset - call_sp.offset) > 0);
}

static bool fits_calls(const struct path *path)
{
	return !path->is_past_call ||
	       (fits_call(path, path->first_call_sp) && fits_call(path, path->last_call_sp));
}

/* Whether the path has taken down a frame, as it must before a tail call. */
static bool has_left_frame(const struct path *path)
{
	struct tt_x86_value sp = path->frame.registers[TT_RSP];
	int32_t freed = (int32_t)(sp.offset - path->body_sp.offset);
	return path->has_popped_saved || (sp.symbol == path->body_sp.symbol && freed % 16 == 8);
}

static bool finish(struct search *search, const struct path *path, uint32_t popped)
{
	struct tt_unwind_row row;
	if (!fits_calls(path) || !tt_x86_frame_row(&path->frame, &search->memory, popped, &row))
		return false;
	*search->row = row;
	return true;
}

/* `jump` is at `address`. It is either a tail call or a switch, whose table is out of reach. */
static void jump_indirectly(struct search *search, struct path *path,
			    const struct tt_x86_instruction *jump, uint64_t address)
{
	if (jump->base == TT_X86_RIP) {
		/* The PLT pushes two words for the dynamic linker, the last right here. */
		if (tt_code_matches(search->code, address - 6, "\xff\x35", 2))
			path->frame.registers[TT_RSP].offset += 16;
		search->has_row = finish(search, path, 0);
	} else if (!search->has_guess && has_left_frame(path)) {
		search->has_guess = finish(search, path, 0);
	}
}

static void take_jump(struct search *search, struct path taken,
		      const struct tt_x86_instruction *instruction)
{
	if (is_far(instruction) && !has_left_frame(&taken)) {
		/* The cold parts of all functions lie side by side, before the rest. Many end in a
		 * call that never returns, and the next one jumps back into another function. */
		if (taken.may_have_strayed && instruction->immediate > 0) {
			search->has_lost_path = true;
			return;
		}
		taken.may_have_strayed = false;
		taken.doubt += DOUBT_FAR_BRANCH;
	}
	taken.pc = target_of(&taken, instruction);
	postpone(search, &taken);
}

static bool differ(struct tt_x86_value a, struct tt_x86_value b)
{
	return a.symbol == b.symbol && a.offset != b.offset;
}

/* A loop that probes the stack goes on until rsp equals another register. */
static bool leave_probe_loop(struct path *path, const struct tt_x86_instruction *compare,
			     const struct tt_x86_instruction *branch)
{
	if (branch->opcode != 0x75 || (compare->opcode != 0x39 && compare->opcode != 0x3b) ||
	    compare->rm >= TT_X86_REGISTERS || (compare->rm != TT_RSP && compare->reg != TT_RSP))
		return false;
	struct tt_x86_value *registers = path->frame.registers;
	registers[TT_RSP] = registers[compare->rm == TT_RSP ? compare->reg : compare->rm];
	return true;
}

/* After any other loop that moves rsp, it depends on the number of rounds. */
static void leave_loop(struct search *search, struct path *path, uint64_t head)
{
	struct tt_x86_value *sp = &path->frame.registers[TT_RSP];
	uint32_t block = tt_map_get(&search->visited, head);
	if (block == TT_NONE || !differ(search->block_sps.items[block], *sp))
		return;
	*sp = tt_x86_unknown(&search->memory);
	tt_vector_each(earlier_round, &search->paths)
		if (earlier_round->pc == path->pc)
			earlier_round->frame.registers[TT_RSP] = *sp;
}

static void step(struct search *search, struct path *path,
		 const struct tt_x86_instruction *instruction)
{
	unsigned opcode = instruction->opcode;
	if (opcode == 0xc9 ||
	    (opcode >= 0x58 && opcode <= 0x5f && TT_X86_CALLEE_SAVED >> instruction->reg & 1))
		path->has_popped_saved = true;
	tt_x86_frame_step(&path->frame, &search->memory, instruction);
}

/* Runs a path to the end of its basic block, and gives the last two instructions. */
static bool run_block(struct search *search, struct path *path, struct tt_x86_instruction *previous,
		      struct tt_x86_instruction *last)
{
	*previous = (struct tt_x86_instruction){0};
	while (++search->steps <= MOST_STEPS && decode_at(search->code, path->pc, last)) {
		path->pc += last->length;
		if (flow_of(last) != FLOW_ON)
			return true;
		step(search, path, last);
		*previous = *last;
	}
	return false;
}

static void follow(struct search *search, struct path *path)
{
	struct tt_x86_instruction previous, last;
	enum flow flow = run_block(search, path, &previous, &last) ? flow_of(&last) : FLOW_TRAP;
	switch (flow) {
	case FLOW_CALL:
		tt_x86_frame_call(&path->frame, &search->memory);
		resume_after_call(search, path, last.opcode == 0xe8 ? target_of(path, &last) : 0);
		return;
	case FLOW_BRANCH:
		if (last.immediate < 0 && !leave_probe_loop(path, &previous, &last))
			leave_loop(search, path, target_of(path, &last));
		postpone(search, path);
		__attribute__((fallthrough));
	case FLOW_JUMP:
		take_jump(search, *path, &last);
		return;
	case FLOW_HALT:
		/* A thread's first function halts right after a call or a syscall; abort() does
		 * not. */
		if (previous.length && previous.opcode != 0x105)
			break;
		search->has_halted = true;
		return;
	case FLOW_RETURN:
		search->has_row = finish(search, path, (uint16_t)last.immediate);
		break;
	case FLOW_INDIRECT_JUMP:
		jump_indirectly(search, path, &last, path->pc - last.length);
		break;
	default:
		break;
	}
	search->has_lost_path = true;
}

/* False if a path has been here before. */
static bool enter_block(struct search *search, const struct path *path)
{
	uint32_t block = (uint32_t)search->block_sps.count;
	return tt_vector_push(&search->block_sps, path->frame.registers[TT_RSP]) &&
	       tt_map_intern(&search->visited, path->pc, block) == block;
}

static void begin(struct search *search, uint64_t pc)
{
	struct path path = {.pc = pc, .body_sp = {TT_RSP, 0}};
	tt_x86_frame_start(&path.frame);
	uint64_t callee = 0;
	if (tt_machine_x86_64.call_before(search->code, pc, &callee) == TT_CALL_NONE)
		postpone(search, &path);
	else
		resume_after_call(search, &path, callee);
}

enum tt_code_verdict tt_x86_row_from_code(const struct tt_span *code, uint64_t pc,
					  struct tt_unwind_row *row)
{
	struct search search = {.code = code, .row = row};
	begin(&search, pc);
	while (search.paths.count && !search.has_row && search.steps < MOST_STEPS) {
		struct path path = take_least_doubtful(&search);
		if (enter_block(&search, &path))
			follow(&search, &path);
	}
	bool never_returns = search.has_halted && !search.has_lost_path && !search.paths.count;
	tt_vector_free(&search.paths);
	tt_vector_free(&search.memory.cells);
	tt_vector_free(&search.block_sps);
	tt_map_free(&search.visited);
	if (search.has_row || search.has_guess)
		return TT_CODE_ROW;
	return never_returns ? TT_CODE_NEVER_RETURNS : TT_CODE_UNCLEAR;
}
