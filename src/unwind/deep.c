#include "unwind/deep.h"

#include <errno.h>

#include "base/clock.h"
#include "kernel/memory.h"
#include "unwind/rivals.h"

/* The sample's frames within this distance below the junction must be in the other evidence
 * too. A recursion with few call sites matches a short run of frames by chance. */
#define OVERLAP (16 * TT_KIB)
#define HUGE_FRAME (64 * TT_KIB)
#define FIRST_LOOK (64 * TT_KIB)
#define LARGEST_LOOK (64 * TT_MIB)
/* Looks take at most one part in this many of the recorder's time, apart from short bursts. */
enum {
	LOOK_TIME_DIVISOR = 4
};
#define LOOK_BURST (20 * TT_MILLISECOND)

/* Looks that follow samples could keep in step with the program's own rhythm. Probes do not. */
enum {
	PROBE_COUNT = 6
};
#define PROBE_SPREAD (300 * TT_MICROSECOND)
#define ROUTINE_PROBE_INTERVAL (25 * TT_MILLISECOND)
#define ROUTINE_PROBE_SPREAD TT_MILLISECOND
/* Probes cost wake-ups, so each one has to be earned by this much time. */
#define PROBE_PRICE (10 * TT_MILLISECOND)
#define PROBE_BURST (100 * PROBE_PRICE)

/* The share of a thread's samples that may be wrong, by expectation, next to a change of callers.
 */
#define TOLERATED_ERROR 0.0003
/* Where no look is possible, how long a whole stack stays evidence. */
#define BLIND_TRUST (50 * TT_MILLISECOND)

/* A later look may mix frames that are left over with those of newer calls. */
#define PROMPT_LOOK (400 * TT_MICROSECOND)
/* After a look that came too late, samples are wanted without delay for this long. */
#define HURRY_TIME (20 * TT_MILLISECOND)

/* For how long after a deep stack the thread's other stacks are noted. */
#define ATTENTION_SPAN (500 * TT_MILLISECOND)

struct look {
	TT_VECTOR(uint8_t) bytes;
	struct tt_window window;
	uint64_t number, time, previous_time;
	bool changed; /* It showed other callers than the look before. */
	bool novel;   /* It showed callers that their junction never had. */
};

struct tt_depths {
	struct tt_tree *tree;
	size_t references;
	bool blind; /* Its memory cannot be read. */
	struct tt_junctions junctions;

	uint64_t learned_at, needed_at;

	struct look look;
	/* Times up to which looks and probes have been paid for. */
	uint64_t look_debt, probe_debt;
	/* From a junction to the first frame, as last seen. */
	tt_steps chain;
	bool chain_stands;
	uint64_t completed_at;	/* The time of the last sample that a look completed. */
	uint64_t novel_at;	/* The time of the last novel look. */
	uint64_t callers_since; /* When the junction's callers were first seen as they are. */

	struct tt_rivals rivals;
	unsigned probes_left;
	uint64_t probe_time, routine_probe_at, hurry_until;
	double error_allowance;
};

struct tt_depths *tt_depths_new(struct tt_tree *tree)
{
	struct tt_depths *depths = malloc(sizeof(*depths));
	if (depths)
		*depths = (struct tt_depths){
			.tree = tree, .references = 1, .blind = tree->sites->binaries->elsewhere};
	return depths;
}

struct tt_depths *tt_depths_share(struct tt_depths *depths)
{
	depths->references++;
	return depths;
}

void tt_depths_release(struct tt_depths *depths)
{
	if (!depths || --depths->references)
		return;
	tt_map_free(&depths->junctions.nodes);

	tt_vector_free(&depths->look.bytes);
	tt_vector_free(&depths->chain);
	free(depths);
}

bool tt_depths_learn(struct tt_depths *depths, tt_steps *steps, uint64_t time)
{
	depths->learned_at = time;
	if (time - depths->needed_at > ATTENTION_SPAN && !depths->blind)
		return true;
	depths->error_allowance = TT_MIN(depths->error_allowance + TOLERATED_ERROR, 1);
	return tt_junctions_note(&depths->junctions, steps->items + 1, steps->count - 1);
}

/* How many of the steps, counted from the last, still have their return address in place. */
static size_t count_standing(const struct tt_walk *walk, const struct look *look,
			     const struct tt_step *steps, size_t count, bool *any_gone)
{
	size_t standing = 0;
	*any_gone = false;
	for (uint64_t word; count-- && !*any_gone;) {
		if (!tt_window_read(&look->window, steps[count].slot, walk->machine->word_size,
				    &word))
			break;
		*any_gone = (word & walk->machine->address_mask) != steps[count].pc;
		standing += !*any_gone;
	}
	return standing;
}

static bool read_stack(struct tt_depths *depths, const struct tt_walk *walk, size_t size)
{
	struct look *look = &depths->look;
	size_t had = look->window.size;
	if (size > LARGEST_LOOK || !tt_vector_reserve(&look->bytes, size))
		return false;
	look->window.bytes = look->bytes.items;
	ssize_t gained = tt_memory_read(walk->tid, look->window.address + had,
					look->bytes.items + had, size - had);
	depths->blind |= gained < 0 && errno != ESRCH && errno != EFAULT;
	look->window.size += (size_t)TT_MAX(gained, 0);
	return gained > 0;
}

static bool take_look(struct tt_depths *depths, const struct tt_walk *walk, uint64_t from)
{
	struct look *look = &depths->look;
	uint64_t now = tt_now();
	if (depths->blind || depths->look_debt > now + LOOK_BURST)
		return false;
	size_t size = FIRST_LOOK;
	tt_steps *chain = &depths->chain;
	if (chain->count && chain->items[chain->count - 1].sp - from < LARGEST_LOOK)
		size = chain->items[chain->count - 1].sp - from + sizeof(uint64_t);
	look->window = (struct tt_window){.address = from};
	bool read = read_stack(depths, walk, size);
	look->previous_time = look->time;
	look->time = now;
	look->number++;
	look->changed = look->novel = false;
	depths->look_debt = TT_MAX(depths->look_debt, now) + (tt_now() - now) * LOOK_TIME_DIVISOR;
	bool any_gone;
	size_t standing = count_standing(walk, look, chain->items, chain->count, &any_gone);
	depths->chain_stands =
		standing && !any_gone &&
		(standing == chain->count || chain->items[chain->count - 1 - standing].slot < from);
	return read;
}

static const struct tt_step *find_in_chain(const tt_steps *chain, const struct tt_step *wanted)
{
	size_t low = 0;
	for (size_t high = chain->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (chain->items[middle].sp < wanted->sp)
			low = middle + 1;
		else
			high = middle;
	}
	const struct tt_step *step = low < chain->count ? &chain->items[low] : NULL;
	return step && step->sp == wanted->sp && step->site == wanted->site ? step : NULL;
}

static void plan_probe(struct tt_depths *depths)
{
	uint64_t now = depths->look.time;
	depths->probe_time = 0;
	if (!depths->probes_left || depths->probe_debt > now + PROBE_BURST)
		return;
	depths->probes_left--;
	depths->probe_debt = TT_MAX(depths->probe_debt, now) + PROBE_PRICE;
	depths->probe_time = now + tt_hash_u64(now) % PROBE_SPREAD;
}

/* Looks that keep in step with quick turns see no change at all, so some probes need no cause. */
static void plan_routine_probe(struct tt_depths *depths)
{
	uint64_t now = depths->look.time;
	if (depths->probe_time || now < depths->routine_probe_at)
		return;
	depths->routine_probe_at = now + ROUTINE_PROBE_INTERVAL;
	depths->probe_time = now + tt_hash_u64(now) % ROUTINE_PROBE_SPREAD;
}

/* Compares the callers of the innermost place that the chain shares with a newer one. */
static void notice_change(struct tt_depths *depths, const tt_steps *newer)
{
	const struct tt_step *after = newer->items;
	const struct tt_step *before = find_in_chain(&depths->chain, after);
	if (!before && depths->chain.count) {
		before = depths->chain.items;
		after = find_in_chain(newer, before);
	}
	if (!before || !after || before->node == after->node)
		return;
	tt_rivals_note_change(&depths->rivals, depths->tree, before->node, after->node,
			      (struct tt_moment){depths->look.time, depths->look.number});
	depths->look.changed = true;
	depths->probes_left = PROBE_COUNT;
	plan_probe(depths);
}

/* Whether the steps after the first are those of the chain. */
static bool had_same_callers(const struct tt_depths *depths, const tt_steps *newer)
{
	const struct tt_step *old =
		newer->count > 1 ? find_in_chain(&depths->chain, &newer->items[1]) : NULL;
	if (!old || (size_t)(depths->chain.items + depths->chain.count - old) != newer->count - 1)
		return false;
	for (size_t i = 1; i < newer->count; i++)
		if (old++->site != newer->items[i].site)
			return false;
	return true;
}

/* Below a frame that fills the copy, the overlap is the top of the stack, and never lasts. */
static bool is_huge(const struct tt_step *step)
{
	return step[1].sp - step->sp >= HUGE_FRAME;
}

/* Whether the steps part from the chain at a call that cannot have been made. */
static bool is_patchwork(const struct tt_depths *depths, const struct tt_walk *walk,
			 const tt_steps *newer)
{
	const struct tt_step *old = find_in_chain(&depths->chain, newer->items);
	for (size_t i = 1;
	     old && i < newer->count && ++old < depths->chain.items + depths->chain.count; i++)
		if (old->site != newer->items[i].site)
			return !tt_walk_was_called_so(walk, &newer->items[i - 1]);
	return false;
}

static bool adopt_chain(struct tt_depths *depths, const tt_steps *newer)
{
	if (!had_same_callers(depths, newer))
		depths->callers_since = depths->look.time;
	if (tt_tree_add_steps(depths->tree, TT_ROOT_WHOLE, newer->items, newer->count) == TT_NONE)
		return false;
	notice_change(depths, newer);

	depths->look.novel |= !tt_junctions_know(&depths->junctions, newer) &&
			      depths->callers_since == depths->look.time;
	depths->chain.count = 0;
	depths->chain_stands = tt_junctions_note(&depths->junctions, newer->items, newer->count) &&
			       tt_vector_append(&depths->chain, newer->items, newer->count);
	return depths->chain_stands;
}

/* Walks on from the last step through the look, and makes the result the chain. */
static enum tt_walk_end renew_chain(struct tt_depths *depths, struct tt_walk *walk,
				    bool only_if_huge)
{
	size_t junction = walk->steps.count - 1;
	const struct tt_step own = walk->steps.items[junction];
	walk->guide = &depths->chain;
	enum tt_walk_end end;
	do {
		walk->windows[1] = depths->look.window;
		end = tt_walk_continue(walk);
	} while (end == TT_WALK_NEEDS_MEMORY &&
		 read_stack(depths, walk, depths->look.window.size * 2 + FIRST_LOOK));
	tt_steps newer = {walk->steps.items + junction, walk->steps.count - junction};
	if (end == TT_WALK_FIRST_FRAME && only_if_huge &&
	    !(newer.count > 1 && is_huge(newer.items)))
		end = TT_WALK_BAD_FRAME;
	/* A probe has no sample to show that the junction is still there. */
	if (end == TT_WALK_FIRST_FRAME && !walk->windows[0].bytes &&
	    is_patchwork(depths, walk, &newer))
		end = TT_WALK_BAD_FRAME;
	if (end == TT_WALK_FIRST_FRAME && !adopt_chain(depths, &newer))
		end = TT_WALK_NO_MEMORY;
	walk->windows[1] = (struct tt_window){0};
	walk->steps.count = junction + 1;
	walk->steps.items[junction] = own;
	return end;
}

/* The innermost of the steps that other evidence must share with a sample. */
static const struct tt_step *start_of_overlap(const struct tt_walk *walk)
{
	const struct tt_step *junction = &walk->steps.items[walk->steps.count - 1];
	size_t reach = TT_MIN(OVERLAP, walk->windows[0].size / 2);
	const struct tt_step *first = junction;
	/* At a signal, the stack may continue somewhere else. */
	while (!first->interrupted && junction->sp - first[-1].sp <= reach &&
	       !first[-1].interrupted)
		first--;
	return first;
}

/* Makes sure of a look that was taken after the sample, and that covers the overlap. */
static bool look_after(struct tt_depths *depths, const struct tt_walk *walk,
		       const struct tt_step *first, uint64_t time)
{
	const tt_steps *steps = &walk->steps;
	const struct look *look = &depths->look;
	const struct tt_step *junction = &steps->items[steps->count - 1];
	/* The return address of a leaf may be in a register, or with a signal's on another stack.
	 */
	bool off_stack = first->interrupted || first[-1].sp == first->sp;
	uint64_t from = off_stack ? first->sp : TT_MIN(first->slot, first->sp);
	bool covered = from - look->window.address < look->window.size;
	/* The margin serves the next samples of a batch. */
	return (look->time >= time && covered) ||
	       take_look(depths, walk,
			 from - TT_MIN(from - steps->items[0].sp, junction->sp - from));
}

/* The change fell after the sample, which makes the look wrong, with a chance that is the share
 * of the time between the looks that came after the sample. */
static bool can_afford_doubt(struct tt_depths *depths, uint64_t time)
{
	const struct look *look = &depths->look;
	double chance =
		(double)(look->time - time) / (double)(look->time - look->previous_time + 1);
	if (chance > depths->error_allowance)
		return false;
	depths->error_allowance -= chance;
	return true;
}

bool tt_depths_investigate(struct tt_depths *depths, struct tt_walk *walk, uint64_t time,
			   struct tt_evidence *evidence)
{
	const struct tt_step junction = walk->steps.items[walk->steps.count - 1];
	const struct look *look = &depths->look;
	*evidence = (struct tt_evidence){.node = TT_NONE};
	depths->needed_at = time;
	size_t first = (size_t)(start_of_overlap(walk) - walk->steps.items);
	if (look_after(depths, walk, &walk->steps.items[first], time)) {
		bool moved_on;
		count_standing(walk, look, walk->steps.items + first, walk->steps.count - first,
			       &moved_on);
		const struct tt_step *step = depths->chain_stands && !moved_on
						     ? find_in_chain(&depths->chain, &junction)
						     : NULL;
		enum tt_walk_end end =
			step ? TT_WALK_FIRST_FRAME : renew_chain(depths, walk, moved_on);
		if (end == TT_WALK_NO_MEMORY)
			return false;
		if (end == TT_WALK_FIRST_FRAME) {
			evidence->node = step ? step->node : depths->chain.items[0].node;
			evidence->seen = true;
			plan_routine_probe(depths);
			evidence->lag = look->time - time;
			evidence->doubtful =
				look->changed && (look->novel || !can_afford_doubt(depths, time));
			if (look->novel)
				depths->novel_at = look->time;
			/* A second look at the same leftover frames confirms nothing. A sample
			 * taken since does. */
			evidence->unconfirmed = time <= depths->novel_at &&
						(moved_on || evidence->lag > PROMPT_LOOK);
			depths->completed_at = time;
			if (evidence->doubtful || evidence->unconfirmed)
				depths->hurry_until = time + HURRY_TIME;
			return true;
		}
	}
	evidence->overlap = tt_overlap_of(depths->tree, walk->steps.items + first,
					  walk->steps.items + walk->steps.count);
	evidence->node = tt_junctions_join(&depths->junctions, depths->tree, &evidence->overlap);
	if (evidence->node == TT_NONE && !depths->blind)
		depths->hurry_until = time + HURRY_TIME;
	evidence->doubtful = depths->blind && time - depths->learned_at > BLIND_TRUST;
	return true;
}

uint64_t tt_depths_probe_time(const struct tt_depths *depths)
{
	return depths->probe_time;
}

uint64_t tt_depths_hurry_time(const struct tt_depths *depths)
{
	return depths->hurry_until;
}

bool tt_depths_probe(struct tt_depths *depths, struct tt_walk *walk)
{
	depths->probe_time = 0;
	if (!depths->chain.count || !take_look(depths, walk, depths->chain.items[0].sp))
		return true;
	plan_probe(depths);
	walk->steps.count = 0;
	return depths->chain_stands || (tt_vector_push(&walk->steps, depths->chain.items[0]) &&
					renew_chain(depths, walk, false) != TT_WALK_NO_MEMORY);
}

enum tt_stack_quality tt_depths_judge(const struct tt_depths *depths, uint64_t time,
				      struct tt_evidence *evidence)
{
	if (!evidence->seen) {
		if (tt_junctions_contest(&depths->junctions, &evidence->overlap))
			return TT_STACK_AMBIGUOUS;
		if (evidence->node == TT_NONE)
			evidence->node = tt_junctions_join(&depths->junctions, depths->tree,
							   &evidence->overlap);
		if (evidence->node == TT_NONE || evidence->doubtful)
			return TT_STACK_TOO_DEEP;
	}
	if (evidence->doubtful ||
	    tt_rivals_outpace(&depths->rivals, depths->tree, evidence->node, time, evidence->lag))
		return TT_STACK_AMBIGUOUS;
	uint64_t looked_at = time + evidence->lag;
	bool confirmed = depths->callers_since <= looked_at && depths->completed_at > looked_at;
	return !evidence->unconfirmed || confirmed ? TT_STACK_INFERRED : TT_STACK_TOO_DEEP;
}
