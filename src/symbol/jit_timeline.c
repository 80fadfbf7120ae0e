/* A segment tree whose leaves are the JIT frames, by module and address. A load is listed at the
 * few nodes that make up its range, so neither a large load nor a much reused address is costly. */
#include "symbol/jit_timeline.h"

struct leaf {
	uint64_t address;
	uint32_t module, frame;
};

typedef TT_VECTOR(uint32_t) load_list;

struct tt_timeline {
	const struct tt_profile *profile;
	TT_VECTOR(struct leaf) leaves;
	TT_VECTOR(load_list) nodes;  /* Node N has the children 2N and 2N + 1. */
	TT_VECTOR(uint32_t) node_of; /* By frame; 0 for other code. */
};

void tt_timeline_free(struct tt_timeline *timeline)
{
	if (!timeline)
		return;
	tt_vector_each(node, &timeline->nodes)
		tt_vector_free(node);
	tt_vector_free(&timeline->nodes);
	tt_vector_free(&timeline->leaves);
	tt_vector_free(&timeline->node_of);
	free(timeline);
}
TT_DEFINE_CLEANUP(struct tt_timeline, tt_timeline_free)

static int by_place(const void *first, const void *second)
{
	const struct leaf *a = first, *b = second;
	return TT_ORDER(a->module, b->module) ?: TT_ORDER(a->address, b->address);
}

static bool plant_leaves(struct tt_timeline *timeline)
{
	const struct tt_profile *profile = timeline->profile;
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		const struct tt_frame *frame = &profile->frames.items[i];
		if (profile->modules.items[frame->module].kind == TT_MODULE_JIT &&
		    !tt_vector_push(&timeline->leaves,
				    (struct leaf){frame->address, frame->module, i}))
			return false;
	}
	tt_vector_sort(&timeline->leaves, by_place);
	size_t count = timeline->leaves.count;
	if (!tt_vector_extend(&timeline->nodes, 2 * count + 1) ||
	    !tt_vector_extend(&timeline->node_of, profile->frames.count + 1))
		return false;
	for (size_t i = 0; i < count; i++)
		timeline->node_of.items[timeline->leaves.items[i].frame] = (uint32_t)(count + i);
	return true;
}

/* The node of the first leaf at or after a place. */
static size_t node_from(const struct tt_timeline *timeline, uint32_t module, uint64_t address)
{
	size_t low = 0;
	for (size_t left = timeline->leaves.count; left; left /= 2)
		if (by_place(&timeline->leaves.items[low + left / 2],
			     &(struct leaf){address, module}) < 0)
			low += left-- / 2 + 1;
	return timeline->leaves.count + low;
}

static bool add_load(struct tt_timeline *timeline, uint32_t index)
{
	const struct tt_jit_load *load = &timeline->profile->jit_loads.items[index];
	load_list *nodes = timeline->nodes.items;
	size_t low = node_from(timeline, load->module, load->start);
	size_t high = node_from(timeline, load->module, load->start + load->size);
	for (; low < high; low = (low + 1) / 2, high /= 2)
		if ((low % 2 && !tt_vector_push(&nodes[low], index)) ||
		    (high % 2 && !tt_vector_push(&nodes[high - 1], index)))
			return false;
	return true;
}

struct ranked_load {
	struct tt_jit_load load;
	size_t place;
};

static int by_time(const void *first, const void *second)
{
	const struct ranked_load *a = first, *b = second;
	return TT_ORDER(a->load.time, b->load.time) ?: TT_ORDER(a->place, b->place);
}

static bool sort_loads(struct tt_profile *profile)
{
	TT_AUTO_VECTOR(struct ranked_load) ranked = {0};
	tt_vector_each(load, &profile->jit_loads)
		if (!tt_vector_push(&ranked, (struct ranked_load){*load, ranked.count}))
			return false;
	tt_vector_sort(&ranked, by_time);
	for (size_t i = 0; i < ranked.count; i++)
		profile->jit_loads.items[i] = ranked.items[i].load;
	return true;
}

struct tt_timeline *tt_timeline_new(struct tt_profile *profile)
{
	TT_CLEANUP(tt_timeline_freep) struct tt_timeline *timeline = calloc(1, sizeof(*timeline));
	if (!timeline)
		return NULL;
	timeline->profile = profile;
	if (!sort_loads(profile) || !plant_leaves(timeline))
		return NULL;
	for (uint32_t i = 0; i < profile->jit_loads.count; i++)
		if (!add_load(timeline, i))
			return NULL;
	return TT_TAKE(timeline);
}

static uint64_t time_of(const struct tt_timeline *timeline, uint32_t load)
{
	return timeline->profile->jit_loads.items[load].time / TT_MICROSECOND;
}

uint32_t tt_timeline_find(const struct tt_timeline *timeline, uint32_t frame, uint64_t microseconds,
			  struct tt_era *era)
{
	uint32_t latest = TT_NONE;
	for (size_t node = timeline->node_of.items[frame]; node; node /= 2) {
		const load_list *loads = &timeline->nodes.items[node];
		size_t past = 0;
		for (size_t left = loads->count; left; left /= 2)
			if (time_of(timeline, loads->items[past + left / 2]) <= microseconds)
				past += left-- / 2 + 1;
		if (past < loads->count)
			era->last = TT_MIN(era->last, time_of(timeline, loads->items[past]) - 1);
		if (past && (latest == TT_NONE || loads->items[past - 1] > latest))
			latest = loads->items[past - 1];
	}
	if (latest != TT_NONE)
		era->first = TT_MAX(era->first, time_of(timeline, latest));
	return latest;
}
