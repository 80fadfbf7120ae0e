#include "unwind/walk.h"

#include "unwind/registers.h"
#include "unwind/search.h"

/* No function's frame is larger, so a frame pointer that far away is not one. */
#define LARGEST_FRAME (16 * TT_MIB)
/* How many return addresses may be tried for one sample. */
enum {
	SEARCH_ATTEMPTS = 24
};
/* How many of the last frames of a failed walk are checked. */
enum {
	STRAY_FRAMES = 2
};

enum tt_walk_end tt_walker_find_site(struct tt_walker *walker, struct tt_step *step)
{
	uint64_t address = step->pc - !step->interrupted;
	const struct tt_mapping *mapping = walker->mapping;
	if (!mapping || address - mapping->start >= mapping->end - mapping->start)
		mapping = tt_space_find(walker->walk->space, address);
	if (!mapping)
		return TT_WALK_BAD_FRAME;
	walker->mapping = mapping;
	step->site = tt_sites_find(walker->walk->sites, mapping->binary, address - mapping->bias);
	step->node = TT_NONE;
	return step->site == TT_NONE ? TT_WALK_NO_MEMORY : TT_WALK_GOES_ON;
}

/* Taking the site from the guide, and not from the address just loaded, lets the processor run
 * ahead and fetch many frames of the copy at once. */
static inline enum tt_walk_end identify(struct tt_walker *walker, struct tt_step *step)
{
	while (walker->guide != walker->guide_end && walker->guide->sp < step->sp)
		walker->guide++;
	const struct tt_step *guide = walker->guide;
	if (guide == walker->guide_end || guide->pc != step->pc || guide->sp != step->sp ||
	    guide->interrupted != step->interrupted)
		return tt_walker_find_site(walker, step);
	step->site = guide->site;
	step->node = guide->node;
	step->noted = guide->noted;
	return TT_WALK_GOES_ON;
}

/* Takes the steps that cached rules and the sample's own bytes give, which is nearly all. */
static enum tt_walk_end follow_rules(struct tt_walker *walker)
{
	struct tt_walk *walk = walker->walk;
	const uint64_t address_mask = walk->machine->address_mask;
	while (walk->steps.count < TT_DEPTH_LIMIT) {
		if (!tt_vector_reserve(&walk->steps, walk->steps.count + 1))
			return TT_WALK_NO_MEMORY;
		struct tt_step *step = tt_walk_last_step(walk);
		struct tt_rule rule = walk->sites->all.items[step->site].rule;
		if (TT_UNLIKELY(rule.kind == TT_RULE_UNKNOWN)) {
			struct tt_visit visit = tt_walk_visit(walk, step);
			tt_sites_learn_rule(walk->sites, &visit);
			continue;
		}
		if (rule.kind == TT_RULE_FIRST_FRAME)
			return TT_WALK_FIRST_FRAME;
		if (rule.kind == TT_RULE_IRREGULAR)
			return TT_WALK_GOES_ON;
		struct tt_step *caller = step + 1;
		uint64_t base = rule.kind == TT_RULE_FROM_SP ? step->sp : step->fp;
		uint64_t cfa = base + (uint64_t)(int64_t)rule.cfa_offset;
		uint64_t fp_slot = cfa + (uint64_t)(int64_t)rule.fp_offset;
		*caller = (struct tt_step){.sp = cfa,
					   .fp = step->fp,
					   .slot = cfa + (uint64_t)(int64_t)rule.return_offset};
		if (cfa <= step->sp || cfa - step->sp > LARGEST_FRAME)
			return TT_WALK_GOES_ON;
		if (!tt_walk_read(walk, caller->slot, sizeof(uint64_t), &caller->pc))
			return caller->slot >= step->sp ? TT_WALK_NEEDS_MEMORY : TT_WALK_GOES_ON;
		if (rule.fp_offset && fp_slot >= step->sp &&
		    !tt_walk_read(walk, fp_slot, sizeof(uint64_t), &caller->fp))
			return TT_WALK_NEEDS_MEMORY;
		caller->pc &= address_mask;
		if (identify(walker, caller) != TT_WALK_GOES_ON)
			return TT_WALK_GOES_ON;
		if (rule.method != TT_BY_TABLE &&
		    walk->sites->all.items[caller->site].rule.vouches_for < rule.method)
			return TT_WALK_GOES_ON;
		step->method = rule.method;
		walk->steps.count++;
	}
	return TT_WALK_BAD_FRAME;
}

static bool find_row(const struct tt_walk *walk, const struct tt_visit *visit,
		     struct tt_unwind_row *row)
{
	return tt_sites_row(walk->sites, visit, TT_BY_TABLE, row) ||
	       tt_sites_row(walk->sites, visit, TT_BY_CODE, row);
}

static bool returns_from_signal(const struct tt_walk *walk, const struct tt_visit *visit)
{
	struct tt_unwind_row row;
	return find_row(walk, visit, &row) && row.signal_frame;
}

/* A caller that no table vouches for has to look like one. */
static bool is_credible(const struct tt_walk *walk, const struct tt_step *caller,
			enum tt_method method)
{
	if (method == TT_BY_TABLE || caller->interrupted)
		return true;
	const struct tt_step *step = tt_walk_last_step(walk);
	struct tt_visit visit = tt_walk_visit(walk, caller);
	struct tt_visit callee = tt_walk_visit(walk, step);
	/* Just-in-time compilers push return addresses of their own making, and move their code. */
	struct tt_call call = tt_sites_is_anonymous(walk->sites, caller->site)
				      ? (struct tt_call){TT_CALL_INDIRECT}
				      : tt_sites_call(walk->sites, &visit);
	if (call.kind == TT_CALL_NONE)
		return call.unreadable || returns_from_signal(walk, &visit) ||
		       (method == TT_BY_CODE && !caller->fp);
	/* The frame pointer may be that of an outer function, and skip the frames between. */
	bool calls_anything = call.kind == TT_CALL_INDIRECT || call.through_stub;
	walk->sites->all.items[caller->site].rule.vouches_for =
		calls_anything ? TT_BY_FRAME_POINTER : TT_BY_CODE;
	return method == TT_BY_CODE || calls_anything ||
	       tt_sites_is_anonymous(walk->sites, step->site) ||
	       tt_sites_call_reaches(walk->sites, &visit, &callee);
}

/* With a link register, a frame record may lie anywhere in its frame, so it gives only the least
 * that the caller's sp can be. Where the caller's own record lies in its frame tells the rest. */
static void correct_sp(const struct tt_walk *walk, struct tt_step *caller)
{
	const struct tt_machine *machine = walk->machine;
	struct tt_visit visit = tt_walk_visit(walk, caller);
	struct tt_unwind_row row;
	if (!find_row(walk, &visit, &row) || row.cfa.kind != TT_PLACE_IS_REGISTER ||
	    row.cfa.reg != machine->sp)
		return;
	const struct tt_place *fp = &row.registers[machine->fp];
	const struct tt_place *link = &row.registers[machine->link];
	if (fp->kind != TT_PLACE_AT_OFFSET || link->kind != TT_PLACE_AT_OFFSET ||
	    link->offset != fp->offset + machine->word_size)
		return;
	uint64_t sp = caller->fp - (uint64_t)(fp->offset + row.cfa.offset);
	if (sp - caller->sp <= LARGEST_FRAME)
		caller->sp = sp;
	/* A cached rule would skip this. */
	walk->sites->all.items[caller->site].rule.vouches_for = TT_BY_CODE;
}

static enum tt_walk_end try_row(struct tt_walker *walker, const struct tt_unwind_row *row,
				enum tt_method method, struct tt_step *caller)
{
	struct tt_walk *walk = walker->walk;
	struct tt_step *step = tt_walk_last_step(walk);
	enum tt_walk_end end = tt_apply_row(walk, row, caller);
	if (end == TT_WALK_NEEDS_MEMORY && caller->sp && caller->sp - step->sp > LARGEST_FRAME &&
	    !row->signal_frame)
		return TT_WALK_BAD_FRAME;
	if (end != TT_WALK_GOES_ON)
		return end;
	/* Only a signal changes stacks, and only a leaf can have no frame. */
	if (!row->signal_frame && caller->sp < step->sp + !step->interrupted)
		return TT_WALK_BAD_FRAME;
	if (caller->sp == step->sp && caller->pc == step->pc)
		return TT_WALK_BAD_FRAME;
	end = tt_walker_find_site(walker, caller);
	if (end != TT_WALK_GOES_ON)
		return end;
	if (!is_credible(walk, caller, method))
		return TT_WALK_BAD_FRAME;
	if (method == TT_BY_FRAME_POINTER && walk->machine->link)
		correct_sp(walk, caller);
	/* No call precedes a return from a signal, so its own address names it. */
	if (row->signal_frame && !step->interrupted) {
		step->interrupted = true;
		if (tt_walker_find_site(walker, step) == TT_WALK_NO_MEMORY)
			return TT_WALK_NO_MEMORY;
	}
	step->method = (uint8_t)method;
	step[1] = *caller;
	walk->steps.count++;
	return TT_WALK_GOES_ON;
}

bool tt_walk_was_called_so(const struct tt_walk *walk, const struct tt_step *step)
{
	struct tt_visit callee = tt_walk_visit(walk, step);
	struct tt_visit caller = tt_walk_visit(walk, step + 1);
	struct tt_call call = tt_sites_call(walk->sites, &caller);
	return call.kind != TT_CALL_DIRECT || call.through_stub ||
	       tt_sites_call_reaches(walk->sites, &caller, &callee);
}

static bool needs_lost_fp(const struct tt_walk *walk, const struct tt_unwind_row *row)
{
	return walk->lacks_fp && !tt_walk_last_step(walk)->fp &&
	       row->cfa.kind == TT_PLACE_IS_REGISTER && row->cfa.reg == walk->machine->fp &&
	       row->registers[row->return_column].kind == TT_PLACE_AT_OFFSET;
}

/* makecontext and the like start a stack with a return address that no call has pushed. */
static bool is_planted(const struct tt_walk *walk, const struct tt_visit *visit)
{
	if (visit->interrupted || tt_sites_is_anonymous(walk->sites, visit->site))
		return false;
	struct tt_call call = tt_sites_call(walk->sites, visit);
	return call.kind == TT_CALL_NONE && !call.unreadable && !returns_from_signal(walk, visit);
}

/* With no call before it, the address itself names the frame. It is the first, unless it is a
 * return from a signal whose table starts only there. */
static enum tt_walk_end step_to_planted(struct tt_walker *walker)
{
	struct tt_step *step = tt_walk_last_step(walker->walk);
	step->interrupted = true;
	enum tt_walk_end end = tt_walker_find_site(walker, step);
	if (end == TT_WALK_NO_MEMORY)
		return end;
	struct tt_visit visit = tt_walk_visit(walker->walk, step);
	return returns_from_signal(walker->walk, &visit) ? TT_WALK_GOES_ON : TT_WALK_FIRST_FRAME;
}

/* In code that has made no frame, the frame pointer is still the caller's, and would skip it. */
static bool step_by_link(struct tt_walker *walker, const struct tt_visit *visit)
{
	struct tt_walk *walk = walker->walk;
	const struct tt_unwind_row *row = walk->machine->entry_row;
	struct tt_step caller;
	if (!walk->machine->link || !visit->interrupted ||
	    tt_apply_row(walk, row, &caller) != TT_WALK_GOES_ON ||
	    tt_walker_find_site(walker, &caller) != TT_WALK_GOES_ON)
		return false;
	struct tt_visit call = tt_walk_visit(walk, &caller);
	return tt_sites_call_is_frameless(walk->sites, &call, visit) &&
	       try_row(walker, row, TT_BY_CODE, &caller) == TT_WALK_GOES_ON;
}

/* Takes one step where no cached rule could, or ends the walk. */
static enum tt_walk_end step_with_care(struct tt_walker *walker)
{
	struct tt_walk *walk = walker->walk;
	struct tt_visit visit = tt_walk_visit(walk, tt_walk_last_step(walk));
	struct tt_unwind_row row;
	struct tt_step caller = {0};
	bool has_table = tt_sites_row(walk->sites, &visit, TT_BY_TABLE, &row);
	if (has_table && needs_lost_fp(walk, &row))
		return tt_search_frame(walker, &row);
	enum tt_walk_end end = has_table ? try_row(walker, &row, TT_BY_TABLE, &caller) : 0;
	if (has_table && end != TT_WALK_BAD_FRAME)
		return end;
	bool returns_to_zero = has_table && caller.slot && !caller.pc;
	/* The table needs what the copy lacks. Such functions are long, so this is the cheaper way.
	 */
	if (has_table && !caller.slot &&
	    (end = tt_search_caller(walker, TT_CALLS_THIS_FUNCTION)) != TT_WALK_NO_UNWIND_INFO)
		return end;
	if (is_planted(walk, &visit))
		return step_to_planted(walker);
	if (tt_sites_is_first_frame(walk->sites, &visit))
		return TT_WALK_FIRST_FRAME;
	for (enum tt_method method = TT_BY_CODE; method < TT_BY_SEARCH; method++) {
		if ((has_table && method == TT_BY_FRAME_POINTER) ||
		    !tt_sites_row(walk->sites, &visit, method, &row))
			continue;
		if (method == TT_BY_FRAME_POINTER && step_by_link(walker, &visit))
			return TT_WALK_GOES_ON;
		end = try_row(walker, &row, method, &caller);
		if (end == TT_WALK_GOES_ON && !has_table)
			tt_sites_adopt_row(walk->sites, &visit, method, &row);
		if (end != TT_WALK_BAD_FRAME)
			return end;
	}
	if (returns_to_zero && !visit.interrupted)
		return TT_WALK_FIRST_FRAME;
	if (tt_sites_lacks_binary(walk->sites, &visit))
		return TT_WALK_NO_BINARY;
	for (enum tt_call_demand demand = TT_CALLS_THIS_FUNCTION; demand <= TT_CALLS_ANYTHING;
	     demand++)
		if ((end = tt_search_caller(walker, demand)) != TT_WALK_NO_UNWIND_INFO)
			return end;
	return has_table ? TT_WALK_BAD_FRAME : TT_WALK_NO_UNWIND_INFO;
}

enum tt_walk_end tt_walker_go_on(struct tt_walker *walker)
{
	enum tt_walk_end end;
	while ((end = follow_rules(walker)) == TT_WALK_GOES_ON &&
	       (end = step_with_care(walker)) == TT_WALK_GOES_ON)
		continue;
	return end;
}

static struct tt_walker walker_of(struct tt_walk *walk)
{
	struct tt_walker walker = {.walk = walk, .attempts_left = SEARCH_ATTEMPTS};
	if (walk->guide && walk->guide->count) {
		walker.guide = walk->guide->items;
		walker.guide_end = walker.guide + walk->guide->count;
	}
	return walker;
}

/* The return addresses will mostly lie where the guide's did. */
static void fetch_ahead(const struct tt_walk *walk)
{
	const struct tt_window *copy = &walk->windows[0];
	tt_vector_each(step, walk->guide)
		if (step->slot - copy->address < copy->size)
			__builtin_prefetch(copy->bytes + (step->slot - copy->address));
}

enum tt_walk_end tt_walk_start(struct tt_walk *walk)
{
	const struct tt_machine *machine = walk->machine;
	struct tt_step step = {.interrupted = true, .node = TT_NONE};
	walk->steps.count = 0;
	walk->searched = false;
	if (!tt_sampled_register(walk, machine->pc, &step.pc) ||
	    !tt_sampled_register(walk, machine->sp, &step.sp))
		return TT_WALK_BAD_FRAME;
	walk->lacks_fp = !tt_sampled_register(walk, machine->fp, &step.fp);
	walk->windows[0].address = step.sp;
	if (walk->guide)
		fetch_ahead(walk);
	struct tt_walker walker = walker_of(walk);
	enum tt_walk_end end = identify(&walker, &step);
	if (end == TT_WALK_BAD_FRAME) {
		step.site = tt_sites_find(walk->sites, TT_NONE, 0);
		end = TT_WALK_NO_BINARY;
	}
	return step.site != TT_NONE && tt_vector_push(&walk->steps, step) ? end : TT_WALK_NO_MEMORY;
}

/* Above a function that switched stacks, the rules may lead through what was left there. */
static void drop_stray_frames(struct tt_walk *walk)
{
	size_t count = walk->steps.count;
	for (size_t i = count - TT_MIN(count, STRAY_FRAMES + 1); i + 1 < walk->steps.count; i++)
		if (!tt_walk_was_called_so(walk, &walk->steps.items[i]))
			walk->steps.count = i + 1;
}

enum tt_walk_end tt_walk_continue(struct tt_walk *walk)
{
	struct tt_walker walker = walker_of(walk);
	enum tt_walk_end end = tt_walker_go_on(&walker);
	if (end == TT_WALK_BAD_FRAME && walk->lacks_fp)
		drop_stray_frames(walk);
	return end;
}
