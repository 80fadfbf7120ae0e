#include "unwind/sites.h"

#include "kernel/memory.h"

/* Whole rows are large and rarely needed, so the cache starts afresh at this many. */
enum {
	ROW_CACHE_SIZE = 8192
};
/* How much anonymous code is fetched from the running process, before and after an address. */
enum {
	WINDOW_BEFORE = 256,
	WINDOW_AFTER = 1792
};
/* The dynamic loader's entry, which has no table, calls on for about this many bytes. */
enum {
	ENTRY_CODE_SIZE = 128
};
/* How far into one function a jump on may lie, and how far into the other it may lead. */
enum {
	DISPATCH_SIZE = 256
};

struct tt_known_row {
	enum tt_code_verdict verdict;
	struct tt_unwind_row row;
};

/* A site in its binary's own terms. */
struct spot {
	struct tt_elf *elf;
	struct tt_cfi *table;
	uint64_t address; /* To look up. */
	uint64_t pc;
};

struct code_window {
	uint8_t bytes[WINDOW_BEFORE + WINDOW_AFTER];
};

void tt_sites_free(struct tt_sites *sites)
{
	tt_vector_each(table, &sites->tables)
		tt_cfi_close(*table);
	tt_vector_free(&sites->tables);
	tt_vector_free(&sites->all);
	tt_vector_free(&sites->rows);
	tt_vector_free(&sites->calls);
	tt_map_free(&sites->by_place);
	tt_map_free(&sites->rows_by_site);
	tt_map_free(&sites->calls_by_site);
	tt_map_free(&sites->dispatches);
}

static uint64_t key_of(uint32_t binary, uint64_t offset)
{
	return offset ^ (uint64_t)binary << 44;
}

void tt_sites_prefetch(const struct tt_sites *sites, uint32_t binary, uint64_t offset)
{
	tt_map_prefetch(&sites->by_place, key_of(binary, offset));
}

void tt_sites_prefetch_found(const struct tt_sites *sites, uint32_t binary, uint64_t offset)
{
	uint32_t index = tt_map_get(&sites->by_place, key_of(binary, offset));
	if (index != TT_NONE)
		__builtin_prefetch(&sites->all.items[index]);
}

uint32_t tt_sites_find(struct tt_sites *sites, uint32_t binary, uint64_t offset)
{
	uint32_t fresh = (uint32_t)sites->all.count;
	if (!tt_vector_reserve(&sites->all, (size_t)fresh + 1))
		return TT_NONE;
	for (uint64_t key = key_of(binary, offset);; key++) {
		uint32_t index = tt_map_intern(&sites->by_place, key, fresh);
		if (index == fresh)
			sites->all.items[sites->all.count++] = (struct tt_site){
				.binary = binary, .frame = TT_NONE, .offset = offset};
		if (index == TT_NONE || (sites->all.items[index].binary == binary &&
					 sites->all.items[index].offset == offset))
			return index;
	}
}

uint32_t tt_sites_at(struct tt_sites *sites, const struct tt_mapping *mapping, uint64_t address)
{
	return mapping ? tt_sites_find(sites, mapping->binary, address - mapping->bias)
		       : tt_sites_find(sites, TT_NONE, 0);
}

bool tt_sites_is_anonymous(const struct tt_sites *sites, uint32_t site)
{
	uint32_t binary = sites->all.items[site].binary;
	return binary != TT_NONE && sites->binaries->all.items[binary].kind == TT_BINARY_ANONYMOUS;
}

static struct spot locate(struct tt_sites *sites, const struct tt_visit *visit)
{
	const struct tt_site *site = &sites->all.items[visit->site];
	struct spot spot = {.address = visit->pc - !visit->interrupted, .pc = visit->pc};
	if (site->binary == TT_NONE || !tt_vector_extend(&sites->tables, (size_t)site->binary + 1))
		return spot;
	struct tt_elf *elf = tt_binaries_use(sites->binaries, site->binary, visit->tid,
					     spot.address, site->offset);
	if (!elf || !tt_elf_address_of(elf, site->offset, &spot.address))
		return spot;
	struct tt_cfi **table = &sites->tables.items[site->binary];
	if (!*table)
		*table = tt_cfi_open(elf);
	spot.table = *table;
	spot.elf = *table ? elf : NULL;
	spot.pc = spot.address + !visit->interrupted;
	return spot;
}

bool tt_sites_lacks_binary(struct tt_sites *sites, const struct tt_visit *visit)
{
	return !tt_sites_is_anonymous(sites, visit->site) && !locate(sites, visit).elf;
}

static struct tt_span code_around(const struct tt_sites *sites, const struct spot *spot,
				  uint32_t tid, struct code_window *window)
{
	if (spot->elf)
		return tt_elf_loaded(spot->elf, spot->address);
	if (sites->binaries->elsewhere)
		return (struct tt_span){0};
	/* The page before may not be mapped. */
	uint64_t starts[] = {spot->pc - WINDOW_BEFORE, spot->address & ~UINT64_C(4095)};
	for (size_t i = 0; i < TT_COUNT(starts) && starts[i] >= starts[0]; i++) {
		ssize_t size = tt_memory_read(tid, starts[i], window, sizeof(*window));
		if (size > 0)
			return (struct tt_span){tt_cursor_over(window, (size_t)size), starts[i]};
	}
	return (struct tt_span){0};
}

static struct tt_rule shrink(const struct tt_unwind_row *row, const struct tt_machine *machine)
{
	const struct tt_place *cfa = &row->cfa;
	const struct tt_place *pc = &row->registers[row->return_column];
	const struct tt_place *fp = &row->registers[machine->fp];
	const struct tt_place *sp = &row->registers[machine->sp];
	if (pc->kind == TT_PLACE_UNDEFINED)
		return (struct tt_rule){.kind = TT_RULE_FIRST_FRAME};
	struct tt_rule rule = {
		.kind = cfa->reg == machine->sp ? TT_RULE_FROM_SP : TT_RULE_FROM_FP,
		.cfa_offset = (int32_t)cfa->offset,
		.return_offset = (int8_t)pc->offset,
		.fp_offset = (int16_t)(fp->kind == TT_PLACE_AT_OFFSET ? fp->offset : 0),
	};
	bool fits = !row->signal_frame && machine->word_size == 8 && sp->kind == TT_PLACE_SAME &&
		    cfa->kind == TT_PLACE_IS_REGISTER && cfa->offset == rule.cfa_offset &&
		    (cfa->reg == machine->sp || cfa->reg == machine->fp) &&
		    pc->kind == TT_PLACE_AT_OFFSET && pc->offset == rule.return_offset &&
		    (fp->kind == TT_PLACE_SAME || (rule.fp_offset && fp->offset == rule.fp_offset));
	return fits ? rule : (struct tt_rule){.kind = TT_RULE_IRREGULAR};
}

void tt_sites_adopt_row(struct tt_sites *sites, const struct tt_visit *visit, enum tt_method method,
			const struct tt_unwind_row *row)
{
	struct tt_rule *rule = &sites->all.items[visit->site].rule;
	struct tt_rule shrunk = shrink(row, visit->machine);
	shrunk.method = method & 3U;
	shrunk.vouches_for = rule->vouches_for;
	*rule = shrunk;
}

void tt_sites_learn_rule(struct tt_sites *sites, const struct tt_visit *visit)
{
	struct spot spot = locate(sites, visit);
	struct tt_unwind_row row;
	if (spot.elf && tt_cfi_row(spot.table, spot.address, &row))
		tt_sites_adopt_row(sites, visit, TT_BY_TABLE, &row);
	else
		sites->all.items[visit->site].rule.kind = TT_RULE_IRREGULAR;
}

static enum tt_code_verdict work_out_row(struct tt_sites *sites, const struct tt_visit *visit,
					 enum tt_method method, struct tt_unwind_row *row)
{
	struct spot spot = locate(sites, visit);
	if (method == TT_BY_TABLE)
		return spot.elf && tt_cfi_row(spot.table, spot.address, row) ? TT_CODE_ROW
									     : TT_CODE_UNCLEAR;
	if (!visit->machine->row_from_code)
		return TT_CODE_UNCLEAR;
	struct code_window window;
	struct tt_span code = code_around(sites, &spot, visit->tid, &window);
	return visit->machine->row_from_code(&code, spot.pc, row);
}

/* Valid until the next call; NULL when memory runs out. */
static const struct tt_known_row *known_row(struct tt_sites *sites, const struct tt_visit *visit,
					    enum tt_method method)
{
	uint64_t key = tt_pair(visit->site, method);
	uint32_t index = tt_map_get(&sites->rows_by_site, key);
	if (index != TT_NONE)
		return &sites->rows.items[index];
	if (sites->rows.count == ROW_CACHE_SIZE) {
		sites->rows.count = 0;
		tt_map_clear(&sites->rows_by_site);
	}
	static const struct tt_known_row unclear = {TT_CODE_UNCLEAR};
	if (method == TT_BY_TABLE && tt_sites_is_anonymous(sites, visit->site))
		return &unclear;
	if (!tt_vector_reserve(&sites->rows, sites->rows.count + 1) ||
	    !tt_map_put(&sites->rows_by_site, key, (uint32_t)sites->rows.count))
		return NULL;
	struct tt_known_row *known = &sites->rows.items[sites->rows.count++];
	known->verdict = work_out_row(sites, visit, method, &known->row);
	return known;
}

bool tt_sites_row(struct tt_sites *sites, const struct tt_visit *visit, enum tt_method method,
		  struct tt_unwind_row *row)
{
	if (method == TT_BY_FRAME_POINTER) {
		*row = *visit->machine->frame_pointer_row;
		return true;
	}
	const struct tt_known_row *known = known_row(sites, visit, method);
	if (!known || known->verdict != TT_CODE_ROW)
		return false;
	*row = known->row;
	return true;
}

/* A stale rule that goes by sp finds no return address, and is replaced. One that goes by the frame
 * pointer finds that of an outer frame, so only the code can tell. */
bool tt_sites_recheck(struct tt_sites *sites, const struct tt_visit *visit)
{
	struct tt_rule *rule = &sites->all.items[visit->site].rule;
	if (rule->kind != TT_RULE_FROM_FP || !tt_sites_is_anonymous(sites, visit->site))
		return false;
	struct tt_known_row now;
	now.verdict = work_out_row(sites, visit, TT_BY_CODE, &now.row);
	if (now.verdict != TT_CODE_ROW || now.row.cfa.reg == visit->machine->fp)
		return false;
	uint32_t index = tt_map_get(&sites->rows_by_site, tt_pair(visit->site, TT_BY_CODE));
	if (index != TT_NONE)
		sites->rows.items[index] = now;
	rule->kind = TT_RULE_IRREGULAR;
	return true;
}

struct tt_call tt_sites_call(struct tt_sites *sites, const struct tt_visit *caller)
{
	uint32_t index = tt_map_get(&sites->calls_by_site, caller->site);
	if (index != TT_NONE)
		return sites->calls.items[index];
	struct spot spot = locate(sites, caller);
	struct code_window window;
	struct tt_span code = code_around(sites, &spot, caller->tid, &window);
	struct tt_call call = {.unreadable = !tt_cursor_left(&code.bytes)};
	call.kind = caller->machine->call_before(&code, spot.pc, &call.target);
	if (call.kind == TT_CALL_DIRECT && spot.elf) {
		code = tt_elf_loaded(spot.elf, call.target);
		call.through_stub = caller->machine->is_stub(&code, call.target);
	}
	if (tt_vector_push(&sites->calls, call) &&
	    !tt_map_put(&sites->calls_by_site, caller->site, (uint32_t)sites->calls.count - 1))
		sites->calls.count--;
	return call;
}

/* A dispatcher picks the variant that suits the processor, and jumps there. */
static bool jumps_on(const struct spot *spot, const struct tt_machine *machine, uint64_t dispatcher,
		     uint64_t start, uint64_t end)
{
	uint64_t dispatcher_start;
	uint64_t dispatcher_end;
	tt_cfi_extent(spot->table, dispatcher, &dispatcher_start, &dispatcher_end);
	struct tt_span code = tt_elf_loaded(spot->elf, dispatcher);
	for (uint64_t at = dispatcher; at < dispatcher_end && at - dispatcher < DISPATCH_SIZE; at++)
		if (machine->jump_target(&code, at) - TT_MAX(start, 1) <
		    TT_MIN(end - start, DISPATCH_SIZE))
			return true;
	return false;
}

bool tt_sites_call_reaches(struct tt_sites *sites, const struct tt_visit *caller,
			   const struct tt_visit *callee)
{
	if (sites->all.items[caller->site].binary != sites->all.items[callee->site].binary)
		return false;
	struct tt_call call = tt_sites_call(sites, caller);
	struct spot spot = call.kind == TT_CALL_DIRECT ? locate(sites, callee) : (struct spot){0};
	if (!spot.elf)
		return false;
	uint64_t start;
	uint64_t end;
	tt_cfi_extent(spot.table, spot.address, &start, &end);
	if (start <= call.target && call.target < end)
		return true;
	uint64_t key = tt_pair(caller->site, (uint32_t)start);
	uint32_t reaches = tt_map_get(&sites->dispatches, key);
	if (reaches == TT_NONE)
		reaches = tt_map_intern(&sites->dispatches, key,
					jumps_on(&spot, callee->machine, call.target, start, end));
	return reaches == true;
}

bool tt_sites_call_is_frameless(struct tt_sites *sites, const struct tt_visit *caller,
				const struct tt_visit *callee)
{
	if (!tt_sites_call_reaches(sites, caller, callee))
		return false;
	struct spot spot = locate(sites, callee);
	struct tt_span code = tt_elf_loaded(spot.elf, spot.address);
	return callee->machine->is_frameless(&code, tt_sites_call(sites, caller).target, spot.pc);
}

bool tt_sites_is_first_frame(struct tt_sites *sites, const struct tt_visit *visit)
{
	struct spot spot = locate(sites, visit);
	uint64_t start;
	uint64_t end;
	if (!spot.elf || tt_cfi_extent(spot.table, spot.address, &start, &end))
		return false;
	const struct tt_known_row *known = known_row(sites, visit, TT_BY_CODE);
	if (!known || known->verdict == TT_CODE_ROW)
		return false;
	return known->verdict == TT_CODE_NEVER_RETURNS ||
	       (spot.elf->entry >= start && spot.address - spot.elf->entry < ENTRY_CODE_SIZE);
}
