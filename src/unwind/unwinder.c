#include "unwind/unwinder.h"

#include "unwind/registers.h"

#define HURRIED_SLEEP (250 * TT_MICROSECOND)
/* How often a thread's generated code is read again, and for how many of its innermost frames. */
#define RECHECK_INTERVAL (20 * TT_MILLISECOND)
enum {
	RECHECKED_FRAMES = 16
};

/* What the unwinder remembers of one thread. */
struct tt_trail {
	struct tt_unwinder *unwinder;
	struct tt_thread *thread;
	const struct tt_machine *machine;
	tt_steps last_walk;
	uint64_t generation;	  /* Of the space, at the last walk. */
	struct tt_depths *depths; /* NULL until one of its stacks passes the copy. */
	uint64_t rechecked_at;
	bool probing;
	struct shelved_stack {
		uint32_t node, own_frames;
		uint8_t quality;
		bool present;
	} shelves[TT_SHELF_COUNT];
};

void tt_unwinder_start(struct tt_unwinder *unwinder, struct tt_tasks *tasks,
		       struct tt_profile *profile)
{
	*unwinder = (struct tt_unwinder){
		.tasks = tasks,
		.sites = {.binaries = &tasks->binaries},
		.tree = {.profile = profile, .sites = &unwinder->sites},
		.chains = {.tree = &unwinder->tree},
		.machines = {tt_machine_native(4), tt_machine_native(8)},
	};
}

static void stop_probing(struct tt_trail *trail)
{
	struct tt_unwinder *unwinder = trail->unwinder;
	for (size_t i = 0; trail->probing; i++) {
		if (unwinder->probing.items[i] != trail)
			continue;
		unwinder->probing.items[i] = unwinder->probing.items[--unwinder->probing.count];
		trail->probing = false;
	}
}

static void clear_trail(struct tt_trail *trail)
{
	stop_probing(trail);
	tt_depths_release(TT_TAKE(trail->depths));
	trail->last_walk.count = 0;
}

void tt_unwinder_forget(void *thread_state)
{
	struct tt_trail *trail = thread_state;
	if (!trail)
		return;
	clear_trail(trail);
	tt_vector_free(&trail->last_walk);
	free(trail);
}

void tt_unwinder_forget_all(struct tt_unwinder *unwinder)
{
	tt_vector_each(thread, &unwinder->tasks->threads)
		tt_unwinder_forget(TT_TAKE((*thread)->state));
}

void tt_unwinder_free(struct tt_unwinder *unwinder)
{
	tt_chains_free(&unwinder->chains);
	tt_sites_free(&unwinder->sites);
	tt_vector_free(&unwinder->tree.modules);
	tt_vector_free(&unwinder->spare_steps);
	tt_vector_free(&unwinder->probing);
}

static struct tt_trail *trail_of(struct tt_unwinder *unwinder, struct tt_thread *thread)
{
	struct tt_trail *trail = thread->state;
	if (!trail) {
		trail = thread->state = malloc(sizeof(*trail));
		if (trail)
			*trail = (struct tt_trail){.unwinder = unwinder, .thread = thread};
	}
	return trail;
}

/* The walk borrows the unwinder's spare steps. */
static struct tt_walk begin_walk(struct tt_trail *trail)
{
	struct tt_walk walk = {.sites = &trail->unwinder->sites,
			       .machine = trail->machine,
			       .space = &trail->thread->process->space,
			       .tid = trail->thread->tid,
			       .steps = trail->unwinder->spare_steps};
	trail->unwinder->spare_steps = (tt_steps){0};
	if (trail->generation != walk.space->generation)
		clear_trail(trail);
	trail->generation = walk.space->generation;
	return walk;
}

static enum tt_walk_end walk_sample(struct tt_trail *trail, const struct tt_raw_sample *sample,
				    struct tt_walk *walk)
{
	*walk = begin_walk(trail);
	walk->guide = &trail->last_walk;
	walk->registers = sample->registers;
	walk->register_mask = sample->register_mask;
	walk->windows[0] = (struct tt_window){.bytes = sample->stack.at,
					      .size = tt_cursor_left(&sample->stack)};
	enum tt_walk_end end = tt_walk_start(walk);
	return end == TT_WALK_GOES_ON ? tt_walk_continue(walk) : end;
}

static bool starts_nowhere(const struct tt_walk *walk)
{
	return walk->steps.count &&
	       walk->sites->all.items[walk->steps.items[0].site].binary == TT_NONE;
}

/* A leaf is also read again whenever it looks frameless, with a return address on top of the stack.
 */
static bool used_stale_rule(struct tt_trail *trail, const struct tt_walk *walk, uint64_t time)
{
	if (trail->thread->process->anonymous_binary == TT_NONE)
		return false;
	uint64_t top;
	size_t count = tt_window_read(walk->windows, walk->windows[0].address,
				      walk->machine->word_size, &top) &&
		       tt_space_find(walk->space, top);
	if (time - trail->rechecked_at >= RECHECK_INTERVAL) {
		trail->rechecked_at = time;
		count = RECHECKED_FRAMES;
	}
	bool stale = false;
	for (size_t i = 0; i < TT_MIN(count, walk->steps.count); i++) {
		struct tt_visit visit = tt_walk_visit(walk, &walk->steps.items[i]);
		stale |= tt_sites_recheck(walk->sites, &visit);
	}
	return stale;
}

static struct tt_error *complete(struct tt_trail *trail, struct tt_walk *walk, uint64_t time,
				 struct tt_unwound *stack, uint32_t *base)
{
	struct tt_unwinder *unwinder = trail->unwinder;
	if (!trail->depths)
		trail->depths = tt_depths_new(&unwinder->tree);
	TT_TRY_ALLOC(trail->depths &&
		     tt_depths_investigate(trail->depths, walk, time, &stack->evidence));
	if (!trail->probing && tt_depths_probe_time(trail->depths)) {
		TT_TRY_ALLOC(tt_vector_push(&unwinder->probing, trail));
		trail->probing = true;
	}
	unwinder->hurry_until = TT_MAX(unwinder->hurry_until, tt_depths_hurry_time(trail->depths));
	stack->depths = tt_depths_share(trail->depths);
	/* Its quality stays that of a cut stack until it is settled. */
	if (stack->evidence.node != TT_NONE)
		*base = tt_tree_parent(&unwinder->tree, stack->evidence.node);
	return NULL;
}

static uint32_t frames_before_search(const tt_steps *steps)
{
	uint32_t count = 1;
	while (count < steps->count && steps->items[count - 1].method != TT_BY_SEARCH)
		count++;
	return count;
}

static struct tt_error *enter_walk(struct tt_trail *trail, struct tt_walk *walk,
				   enum tt_walk_end end, uint64_t time, struct tt_unwound *stack)
{
	uint32_t base = TT_ROOT_CUT;
	stack->own_frames = (uint32_t)walk->steps.count;
	/* A copy also ends early at a page that was never touched, and a larger one would too. */
	uint64_t copied = walk->windows[0].size;
	uint64_t depth = end == TT_WALK_NEEDS_MEMORY ? copied + 1 : 0;
	if (end == TT_WALK_FIRST_FRAME)
		depth = TT_MIN(walk->steps.items[walk->steps.count - 1].sp -
				       walk->windows[0].address,
			       copied);
	trail->unwinder->deepest = TT_MAX(trail->unwinder->deepest, depth);
	switch (end) {
	case TT_WALK_FIRST_FRAME:
		base = TT_ROOT_WHOLE;
		stack->quality = walk->searched ? TT_STACK_INFERRED : TT_STACK_WHOLE;
		if (walk->searched)
			stack->own_frames = frames_before_search(&walk->steps);
		break;
	case TT_WALK_NEEDS_MEMORY:
		/* The kernel copies nothing when sp lies in a page that is yet to be touched, or in
		 * memory that an exec has dropped. */
		stack->quality = copied ? TT_STACK_TOO_DEEP : TT_STACK_NO_COPY;
		/* The copy of a blocked thread's stack is a look already. */
		if (!walk->lacks_fp)
			TT_TRY(complete(trail, walk, time, stack, &base));
		break;
	case TT_WALK_NO_UNWIND_INFO:
		stack->quality = TT_STACK_NO_UNWIND_INFO;
		break;
	case TT_WALK_NO_BINARY:
		stack->quality = TT_STACK_NO_BINARY;
		break;
	case TT_WALK_NO_MEMORY:
		return tt_error_no_memory();
	default:
		stack->quality = TT_STACK_BAD_FRAME;
	}
	stack->node = tt_tree_add_steps(&trail->unwinder->tree, base, walk->steps.items,
					walk->steps.count);
	TT_TRY_ALLOC(stack->node != TT_NONE);
	if (trail->depths &&
	    (stack->quality == TT_STACK_WHOLE ||
	     (stack->evidence.seen && !stack->evidence.doubtful && !stack->evidence.unconfirmed)))
		TT_TRY_ALLOC(tt_depths_learn(trail->depths, &walk->steps, time));
	return NULL;
}

static struct tt_error *unwind_user(struct tt_trail *trail, const struct tt_record *record,
				    struct tt_unwound *stack)
{
	struct tt_unwinder *unwinder = trail->unwinder;
	struct tt_thread *thread = trail->thread;
	struct tt_walk walk;
	enum tt_walk_end end = walk_sample(trail, &record->sample, &walk);
	struct tt_error *error = NULL;
	/* Within an exec, the old program is gone and the new one has no frame yet. */
	thread->in_exec &= record->sample.kernel && starts_nowhere(&walk);
	bool is_lost = !thread->in_exec && starts_nowhere(&walk);
	if (is_lost || used_stale_rule(trail, &walk, record->time)) {
		unwinder->spare_steps = walk.steps;
		if (is_lost)
			error = tt_tasks_reread_maps(unwinder->tasks, thread, record->time);
		end = walk_sample(trail, &record->sample, &walk);
	}
	if (thread->in_exec)
		*stack = (struct tt_unwound){.node = TT_ROOT_WHOLE, .quality = TT_STACK_WHOLE};
	else if (!error)
		error = enter_walk(trail, &walk, end, record->time, stack);
	if (error || starts_nowhere(&walk))
		walk.steps.count = 0;
	unwinder->spare_steps = trail->last_walk;
	trail->last_walk = walk.steps;
	return error;
}

/* Callers that still wait for their verdict are left off. */
static struct tt_error *shelve(struct tt_trail *trail, unsigned shelf,
			       const struct tt_unwound *stack)
{
	struct shelved_stack kept = {stack->node, stack->own_frames, stack->quality, true};
	if (stack->depths) {
		kept.node = tt_tree_graft(&trail->unwinder->tree, stack->node, stack->own_frames,
					  TT_ROOT_CUT);
		TT_TRY_ALLOC(kept.node != TT_NONE);
	}
	trail->shelves[shelf] = kept;
	return NULL;
}

static struct tt_error *unwind_modes(struct tt_unwinder *unwinder, struct tt_thread *thread,
				     const struct tt_record *record, struct tt_unwound *stack)
{
	const struct tt_raw_sample *sample = &record->sample;
	struct tt_trail *trail = trail_of(unwinder, thread);
	TT_TRY_ALLOC(trail);
	const struct tt_machine *machine = unwinder->machines[sample->word_size == 8];
	if (sample->recalled) {
		const struct shelved_stack *kept = &trail->shelves[sample->shelf];
		if (kept->present) {
			*stack = (struct tt_unwound){kept->node, kept->own_frames, kept->quality};
			return NULL;
		}
	} else if (sample->word_size && machine) {
		trail->machine = machine;
		TT_TRY(unwind_user(trail, record, stack));
	} else if (sample->kernel && !sample->word_size) {
		/* A kernel thread, or a task that has given up its memory to exit. */
		*stack = (struct tt_unwound){.node = TT_ROOT_WHOLE, .quality = TT_STACK_WHOLE};
	} else if (!sample->kernel) {
		const struct tt_mapping *mapping =
			tt_space_find(&thread->process->space, sample->ip);
		struct tt_step leaf = {.node = TT_NONE};
		leaf.site = tt_sites_at(&unwinder->sites, mapping, sample->ip);
		TT_TRY_ALLOC(leaf.site != TT_NONE);
		stack->node = tt_tree_add_steps(&unwinder->tree, TT_ROOT_CUT, &leaf, 1);
	}
	if (sample->kernel)
		stack->node = tt_tree_add_kernel(&unwinder->tree, stack->node, sample,
						 &stack->own_frames);
	TT_TRY_ALLOC(stack->node != TT_NONE);
	return sample->shelf ? shelve(trail, sample->shelf, stack) : NULL;
}

static bool has_register(const struct tt_raw_sample *sample, const struct tt_machine *machine,
			 unsigned reg)
{
	return sample->register_mask >> machine->perf_bit[reg] & 1;
}

/* NULL unless the sample has a copy of the stack that can be walked. */
static const struct tt_machine *machine_for_copy(const struct tt_unwinder *unwinder,
						 const struct tt_raw_sample *sample)
{
	if (!sample->word_size || !tt_cursor_left(&sample->stack) || sample->guest)
		return NULL;
	const struct tt_machine *machine = unwinder->machines[sample->word_size == 8];
	return machine && has_register(sample, machine, machine->pc) &&
			       has_register(sample, machine, machine->sp)
		       ? machine
		       : NULL;
}

static struct tt_error *unwind_elsewhere(struct tt_unwinder *unwinder, struct tt_thread *thread,
					 const struct tt_record *record, struct tt_unwound *stack)
{
	struct tt_chains *chains = &unwinder->chains;
	bool is_first = !chains->addresses.items;
	for (unsigned wide = 0; is_first && wide < TT_COUNT(unwinder->machines); wide++)
		unwinder->machines[wide] = tt_machine_find(
			tt_recorded_machine(unwinder->tasks->binaries.elsewhere, wide ? 8 : 4));
	TT_TRY_ALLOC(tt_chains_read(chains, &record->sample));
	const struct tt_machine *machine = machine_for_copy(unwinder, &record->sample);
	if (machine) {
		struct tt_trail *trail = trail_of(unwinder, thread);
		TT_TRY_ALLOC(trail);
		trail->machine = machine;
		/* With no looks to come, whole stacks are the only evidence for deep ones. */
		if (!trail->depths)
			trail->depths = tt_depths_new(&unwinder->tree);
		TT_TRY(unwind_user(trail, record, stack));
	} else {
		thread->in_exec &= record->sample.kernel;
		stack->node = tt_chains_add_user(chains, thread, &stack->quality);
	}
	stack->own_frames += (uint32_t)chains->kernel_count;
	stack->node = tt_chains_add_kernel(chains, stack->node);
	TT_TRY_ALLOC(stack->node != TT_NONE);
	return NULL;
}

struct tt_error *tt_unwind(struct tt_unwinder *unwinder, struct tt_thread *thread,
			   const struct tt_record *record, struct tt_unwound *stack)
{
	*stack = (struct tt_unwound){.node = TT_ROOT_CUT, .quality = TT_STACK_NO_COPY};
	struct tt_error *error = unwinder->tasks->binaries.elsewhere
					 ? unwind_elsewhere(unwinder, thread, record, stack)
					 : unwind_modes(unwinder, thread, record, stack);
	if (error)
		tt_depths_release(TT_TAKE(stack->depths));
	return error;
}

struct tt_error *tt_unwinder_settle(struct tt_unwinder *unwinder, struct tt_unwound *stack,
				    uint64_t time)
{
	if (!stack->depths)
		return NULL;
	struct tt_evidence *evidence = &stack->evidence;
	uint32_t presumed = evidence->node;
	uint8_t verdict = (uint8_t)tt_depths_judge(stack->depths, time, evidence);
	if (verdict == TT_STACK_INFERRED || stack->quality != TT_STACK_NO_COPY)
		stack->quality = verdict;
	tt_depths_release(TT_TAKE(stack->depths));
	uint32_t junction = stack->quality == TT_STACK_INFERRED ? evidence->node : TT_NONE;
	if (junction != presumed)
		stack->node = tt_tree_graft(&unwinder->tree, stack->node, stack->own_frames,
					    junction == TT_NONE
						    ? TT_ROOT_CUT
						    : tt_tree_parent(&unwinder->tree, junction));
	TT_TRY_ALLOC(stack->node != TT_NONE);
	return NULL;
}

struct tt_error *tt_unwinder_probe(struct tt_unwinder *unwinder, uint64_t now, uint64_t *wake_at)
{
	if (now < unwinder->hurry_until)
		*wake_at = TT_MIN(*wake_at, now + HURRIED_SLEEP);
	for (size_t i = unwinder->probing.count; i--;) {
		struct tt_trail *trail = unwinder->probing.items[i];
		uint64_t due = tt_depths_probe_time(trail->depths);
		if (due && due <= now) {
			struct tt_walk walk = begin_walk(trail);
			bool done = !trail->depths || tt_depths_probe(trail->depths, &walk);
			unwinder->spare_steps = walk.steps;
			TT_TRY_ALLOC(done);
			due = trail->depths ? tt_depths_probe_time(trail->depths) : 0;
		}
		if (due)
			*wake_at = TT_MIN(*wake_at, due);
		else
			stop_probing(trail);
	}
	return NULL;
}
