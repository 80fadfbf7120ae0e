#include "analysis/paths.h"

#define LONGEST_CYCLE 64
#define LOOKAHEAD ((size_t)8)

const char *tt_label_name(const struct tt_profile *profile, uint32_t label)
{
	if (label < profile->functions.count)
		return tt_profile_text(profile, profile->functions.items[label].name);
	return label - profile->functions.count == TT_LABEL_CUT ? TT_CUT_NAME : TT_NO_STACK_NAME;
}

bool tt_paths_start(struct tt_paths *paths)
{
	return tt_vector_push(&paths->nodes, (struct tt_path){.label = TT_NONE});
}

/* Whether the `length` labels that end at `a` are those that end at `b`, further up. */
static bool same_run(const struct tt_path *nodes, uint32_t a, uint32_t b, uint32_t length)
{
	for (; length--; a = nodes[a].parent, b = nodes[b].parent)
		if (nodes[a].label != nodes[b].label)
			return false;
	return true;
}

/* If `label` under `parent` would complete a run's repeat, this is where the first run ends. */
static uint32_t find_repeated_run(struct tt_path *nodes, uint32_t parent, uint32_t label)
{
	uint32_t at = parent;
	for (uint32_t length = 1; at && length <= LONGEST_CYCLE; length++, at = nodes[at].parent)
		if (nodes[at].label == label &&
		    same_run(nodes, parent, nodes[at].parent, length - 1)) {
			nodes[at].cycle = TT_MAX(nodes[at].cycle, length);
			return at;
		}
	return TT_NONE;
}

static inline uint32_t child_of(struct tt_paths *paths, uint32_t parent, uint32_t label)
{
	uint32_t fresh = (uint32_t)paths->nodes.count;
	if (parent == TT_NONE || !tt_vector_reserve(&paths->nodes, (size_t)fresh + 1))
		return TT_NONE;
	struct tt_path *nodes = paths->nodes.items;
	uint32_t first = nodes[parent].first_child;
	if (first && nodes[first].label == label)
		return first;
	uint32_t child = first ? tt_map_get(&paths->index, tt_pair(parent, label)) : TT_NONE;
	if (child == TT_NONE && paths->folds_recursion)
		child = find_repeated_run(nodes, parent, label);
	if (child != TT_NONE)
		return child;
	if (!first)
		nodes[parent].first_child = fresh;
	else if (tt_map_intern(&paths->index, tt_pair(parent, label), fresh) == TT_NONE)
		return TT_NONE;
	nodes[paths->nodes.count++] = (struct tt_path){parent, label};
	return fresh;
}

uint32_t tt_paths_child(struct tt_paths *paths, uint32_t parent, uint32_t label)
{
	return child_of(paths, parent, label);
}

static uint32_t relabelled(size_t label, const uint32_t *relabel)
{
	return relabel ? relabel[label] : (uint32_t)label;
}

/* Most frames have no inlined call, and then this is all that need be read of them. */
struct outermost {
	uint32_t label, inlined_count;
};

static struct outermost *list_outermost(const struct tt_profile *profile, const uint32_t *relabel)
{
	struct outermost *list = calloc(profile->frames.count + 1, sizeof(*list));
	for (size_t i = 0; list && i < profile->frames.count; i++) {
		const struct tt_frame *frame = &profile->frames.items[i];
		uint32_t inlined = frame->location_count - 1;
		uint32_t function =
			profile->locations.items[frame->first_location + inlined].function;
		list[i] = (struct outermost){relabelled(function, relabel), inlined};
	}
	return list;
}

/* A step's loads depend on each other, so each is asked for some stacks before the next. */
static inline void prefetch_steps(const struct tt_paths *paths, const struct tt_stack *stacks,
				  size_t at, const struct outermost *frames, const uint32_t *slots)
{
	struct tt_stack far = stacks[at + 3 * LOOKAHEAD], middle = stacks[at + 2 * LOOKAHEAD],
			near = stacks[at + LOOKAHEAD];
	const struct tt_path *nodes = paths->nodes.items;
	__builtin_prefetch(&slots[far.parent]);
	__builtin_prefetch(&frames[far.frame]);
	if (middle.parent < at)
		__builtin_prefetch(&nodes[slots[middle.parent]]);
	if (near.parent < at) {
		uint32_t parent = slots[near.parent];
		__builtin_prefetch(&nodes[nodes[parent].first_child]);
		tt_map_prefetch(&paths->index, tt_pair(parent, frames[near.frame].label));
	}
}

/* Each stack's slot starts as whether there is weight under it, and ends as its path. */
static bool follow_stacks(struct tt_paths *paths, const struct tt_selection *selection,
			  const uint32_t *relabel, uint32_t *slots)
{
	const struct tt_profile *profile = selection->profile;
	const struct tt_stack *stacks = profile->stacks.items;
	size_t count = profile->stacks.count;
	TT_AUTO_FREE struct outermost *frames = list_outermost(profile, relabel);
	slots[TT_ROOT_WHOLE] = 0;
	if (slots[TT_ROOT_CUT])
		slots[TT_ROOT_CUT] = tt_paths_child(
			paths, 0, relabelled(profile->functions.count + TT_LABEL_CUT, relabel));
	if (!frames || slots[TT_ROOT_CUT] == TT_NONE)
		return false;
	for (size_t i = TT_ROOT_COUNT; i < count; i++) {
		tt_selection_progress(selection, "Merging stacks", i, count);
		if (!slots[i])
			continue;
		if (i + 3 * LOOKAHEAD < count)
			prefetch_steps(paths, stacks, i, frames, slots);
		struct outermost frame = frames[stacks[i].frame];
		uint32_t path = child_of(paths, slots[stacks[i].parent], frame.label);
		for (uint32_t inlined = frame.inlined_count; inlined--;) {
			uint32_t location =
				profile->frames.items[stacks[i].frame].first_location + inlined;
			path = child_of(
				paths, path,
				relabelled(profile->locations.items[location].function, relabel));
		}
		if (path == TT_NONE)
			return false;
		slots[i] = path;
	}
	return true;
}

uint32_t *tt_paths_build(struct tt_paths *paths, const struct tt_selection *selection,
			 const uint64_t *weights, const uint32_t *relabel)
{
	const struct tt_profile *profile = selection->profile;
	TT_AUTO_FREE uint32_t *slots = tt_stacks_in_use(profile, weights);
	if (!slots || !tt_paths_start(paths))
		return NULL;
	if (!follow_stacks(paths, selection, relabel, slots))
		return NULL;
	for (size_t i = 0; i < profile->stacks.count; i++) {
		if (!weights[i])
			continue;
		if (i < TT_ROOT_COUNT)
			slots[i] = tt_paths_child(
				paths, slots[i],
				relabelled(profile->functions.count + TT_LABEL_NO_STACK, relabel));
		if (slots[i] == TT_NONE)
			return NULL;
		paths->nodes.items[slots[i]].self += weights[i];
	}
	tt_map_free(&paths->index);
	return TT_TAKE(slots);
}

bool tt_paths_fold_recursion(struct tt_paths *paths)
{
	TT_CLEANUP(tt_paths_free) struct tt_paths folded = {.folds_recursion = true};
	TT_AUTO_FREE uint32_t *moved_to = calloc(paths->nodes.count, sizeof(*moved_to));
	if (!moved_to || !tt_paths_start(&folded))
		return false;
	for (size_t i = 1; i < paths->nodes.count; i++) {
		const struct tt_path *path = &paths->nodes.items[i];
		if (!path->total)
			continue;
		uint32_t to = tt_paths_child(&folded, moved_to[path->parent], path->label);
		if (to == TT_NONE)
			return false;
		folded.nodes.items[to].self += path->self;
		moved_to[i] = to;
	}
	struct tt_paths unfolded = *paths;
	*paths = folded;
	folded = unfolded;
	tt_map_free(&paths->index);
	tt_paths_add_up(paths);
	return true;
}

void tt_paths_add_up(struct tt_paths *paths)
{
	struct tt_path *nodes = paths->nodes.items;
	tt_vector_each(path, &paths->nodes)
		path->total = path->self;
	for (size_t i = paths->nodes.count; i-- > 1;)
		nodes[nodes[i].parent].total += nodes[i].total;
}

struct sibling {
	uint64_t total;
	uint32_t label, path;
};

static int compare_siblings(const void *left, const void *right)
{
	const struct sibling *a = left;
	const struct sibling *b = right;
	return TT_ORDER(b->total, a->total) ?: TT_ORDER(a->label, b->label);
}

struct tt_path_place *tt_paths_order(const struct tt_paths *paths, uint64_t least, bool by_total)
{
	const struct tt_path *nodes = paths->nodes.items;
	size_t count = paths->nodes.count;
	TT_AUTO_FREE struct tt_path_place *places = calloc(count, sizeof(*places));
	TT_AUTO_FREE struct family {
		uint32_t first_child, next_sibling, descendants;
	} *families = calloc(count, sizeof(*families));
	TT_AUTO_VECTOR(struct sibling) siblings = {0};
	if (!places || !families)
		return NULL;
	for (uint32_t i = (uint32_t)count; i-- > 1;) {
		if (nodes[i].total < least)
			continue;
		struct family *parent = &families[nodes[i].parent];
		families[i].next_sibling = parent->first_child;
		parent->first_child = i;
		parent->descendants += families[i].descendants + 1;
	}
	places[0].end = families[0].descendants;
	for (size_t i = 0; i < count; i++) {
		siblings.count = 0;
		for (uint32_t at = families[i].first_child; at; at = families[at].next_sibling)
			if (!tt_vector_push(&siblings,
					    (struct sibling){by_total ? nodes[at].total : 0,
							     nodes[at].label, at}))
				return NULL;
		tt_vector_sort(&siblings, compare_siblings);
		uint32_t next = i ? places[i].start + 1 : 0;
		tt_vector_each(sibling, &siblings) {
			places[sibling->path].start = next;
			next += families[sibling->path].descendants + 1;
			places[sibling->path].end = next;
		}
	}
	return TT_TAKE(places);
}

void tt_paths_free(struct tt_paths *paths)
{
	tt_vector_free(&paths->nodes);
	tt_map_free(&paths->index);
}
