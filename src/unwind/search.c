#include "unwind/search.h"

#include "unwind/frame_size.h"
#include "unwind/registers.h"

/* How far up the stack to search for a return address. */
#define SEARCH_RANGE (16 * TT_KIB)

static bool is_candidate(struct tt_walker *walker, struct tt_step *caller,
			 enum tt_call_demand demand)
{
	struct tt_walk *walk = walker->walk;
	caller->pc &= walk->machine->address_mask;
	if (!tt_space_spans(walk->space, caller->pc) ||
	    tt_walker_find_site(walker, caller) != TT_WALK_GOES_ON)
		return false;
	struct tt_visit visit = tt_walk_visit(walk, caller);
	struct tt_visit callee = tt_walk_visit(walk, tt_walk_last_step(walk));
	if (demand == TT_CALLS_THIS_FUNCTION)
		return tt_sites_call_reaches(walk->sites, &visit, &callee);
	struct tt_call call = tt_sites_call(walk->sites, &visit);
	return call.kind == TT_CALL_INDIRECT || call.through_stub;
}

enum tt_walk_end tt_search_caller(struct tt_walker *walker, enum tt_call_demand demand)
{
	struct tt_walk *walk = walker->walk;
	const size_t depth = walk->steps.count;
	const struct tt_step step = *tt_walk_last_step(walk);
	const size_t word = walk->machine->word_size;
	struct tt_visit visit = tt_walk_visit(walk, &step);
	/* A table that cannot find the frame may still know where in it the frame pointer is. */
	struct tt_unwind_row row = {0};
	tt_sites_row(walk->sites, &visit, TT_BY_TABLE, &row);
	const struct tt_place *fp = &row.registers[walk->machine->fp];
	tt_walk_last_step(walk)->method = TT_BY_SEARCH;
	for (uint64_t slot = step.sp; slot - step.sp < SEARCH_RANGE; slot += word) {
		struct tt_step caller = {.sp = slot + word, .fp = step.fp, .slot = slot};
		if (!walker->attempts_left || !tt_walk_read(walk, slot, word, &caller.pc))
			break;
		if (!is_candidate(walker, &caller, demand))
			continue;
		walker->attempts_left--;
		if (fp->kind == TT_PLACE_AT_OFFSET)
			tt_walk_read(walk, caller.sp + (uint64_t)fp->offset, word, &caller.fp);
		walk->steps.items[walk->steps.count++] = caller;
		enum tt_walk_end end = tt_walker_go_on(walker);
		size_t gained = walk->steps.count - depth;
		bool leads_on =
			end == TT_WALK_FIRST_FRAME || (end == TT_WALK_NEEDS_MEMORY && gained > 3);
		if (leads_on && (demand == TT_CALLS_THIS_FUNCTION || gained < 2 ||
				 tt_walk_was_called_so(walk, &walk->steps.items[depth]))) {
			walk->searched = true;
			return end;
		}
		walk->steps.count = depth;
		/* Beyond a real frame of the stack, any find would skip that frame. */
		if (leads_on)
			break;
	}
	return TT_WALK_NO_UNWIND_INFO;
}

enum judgement {
	LIVE,
	LEFT_OVER,
	DOUBTFUL
};

/* Memory from alloca still holds the frames of earlier calls, which lead on as well as live ones.
 * They pass through the call that made the frame at `index`, or through that function itself. */
static enum judgement judge_callers(const struct tt_walk *walk, size_t index)
{
	const struct tt_step *steps = walk->steps.items;
	struct tt_visit function = tt_walk_visit(walk, &steps[index]);
	for (size_t i = index + 1; i < walk->steps.count; i++) {
		struct tt_visit caller = tt_walk_visit(walk, &steps[i]);
		if (!tt_sites_call_reaches(walk->sites, &caller, &function))
			continue;
		if (!tt_walk_was_called_so(walk, &steps[i - 1]))
			return LEFT_OVER;
		struct tt_visit nearest = tt_walk_visit(walk, &steps[index + 1]);
		if (!tt_sites_call_reaches(walk->sites, &nearest, &function))
			return DOUBTFUL;
	}
	return LIVE;
}

/* Walks on with the frame pointer that puts the last step's return address in `slot`. */
static enum tt_walk_end walk_from_slot(struct tt_walker *walker, uint64_t slot,
				       uint64_t slot_offset)
{
	tt_walk_last_step(walker->walk)->fp = slot - slot_offset;
	const struct tt_step *guide = walker->guide;
	enum tt_walk_end end = tt_walker_go_on(walker);
	walker->guide = guide;
	return end;
}

/* Tries each return address from `slot` up. A direct call is the better evidence, but may be that
 * of an outer frame of the same function, so that search ends where such a frame may begin. */
static enum tt_walk_end try_slots(struct tt_walker *walker,
				  const struct tt_measured_function *function, uint64_t slot,
				  uint64_t slot_offset, enum tt_call_demand demand)
{
	struct tt_walk *walk = walker->walk;
	const size_t depth = walk->steps.count;
	const size_t word = walk->machine->word_size;
	for (; walker->attempts_left; slot += word) {
		struct tt_step caller = {0};
		if (!tt_walk_read(walk, slot, word, &caller.pc))
			return TT_WALK_NEEDS_MEMORY;
		if (!is_candidate(walker, &caller, TT_CALLS_THIS_FUNCTION)) {
			if (demand == TT_CALLS_THIS_FUNCTION &&
			    caller.pc - function->start - 1 < function->length)
				break;
			if (demand == TT_CALLS_THIS_FUNCTION ||
			    !is_candidate(walker, &caller, demand))
				continue;
		}
		walker->attempts_left--;
		enum tt_walk_end end = walk_from_slot(walker, slot, slot_offset);
		bool leads_on = end == TT_WALK_FIRST_FRAME ||
				(end == TT_WALK_NEEDS_MEMORY && walk->steps.count - depth > 3);
		enum judgement judgement = leads_on ? judge_callers(walk, depth - 1) : LEFT_OVER;
		if (judgement == LIVE) {
			walk->steps.items[depth - 1].method = TT_BY_SEARCH;
			walk->searched = true;
			return end;
		}
		walk->steps.count = depth;
		if (judgement == DOUBTFUL)
			break;
	}
	return TT_WALK_BAD_FRAME;
}

enum tt_walk_end tt_search_frame(struct tt_walker *walker, const struct tt_unwind_row *row)
{
	struct tt_walk *walk = walker->walk;
	const size_t depth = walk->steps.count;
	struct tt_visit visit = tt_walk_visit(walk, tt_walk_last_step(walk));
	struct tt_measured_function function = tt_measure_function(walk->sites, &visit);
	uint64_t offset = (uint64_t)(row->cfa.offset + row->registers[row->return_column].offset);
	uint64_t slot = tt_walk_last_step(walk)->sp + function.frame.least + offset;
	if (function.frame.fixed)
		return walk_from_slot(walker, slot, offset);
	enum tt_walk_end end = try_slots(walker, &function, slot, offset, TT_CALLS_THIS_FUNCTION);
	return walk->steps.count > depth
		       ? end
		       : try_slots(walker, &function, slot, offset, TT_CALLS_ANYTHING);
}
