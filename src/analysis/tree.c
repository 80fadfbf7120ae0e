/* The top-down tree is the call paths themselves; the bottom-up one is those paths reversed. */
#include <math.h>

#include "analysis/filter.h"
#include "analysis/match.h"
#include "analysis/paths.h"

struct tt_tree {
	struct tt_tree_node *nodes;
	size_t count;
	bool pruned;
};

TT_DEFINE_CLEANUP(struct tt_tree, tt_tree_close)

/* Moves each sample's weight from its leaf to the innermost call of each chosen function. */
static void weigh_innermost_calls(struct tt_paths *paths, const bool *chosen)
{
	struct tt_path *nodes = paths->nodes.items;
	for (size_t i = 1; i < paths->nodes.count; i++) {
		nodes[i].self = chosen[nodes[i].label] ? nodes[i].total : 0;
		if (!nodes[i].self)
			continue;
		uint32_t outer = nodes[i].parent;
		while (outer && nodes[outer].label != nodes[i].label)
			outer = nodes[outer].parent;
		if (outer)
			nodes[outer].self -= nodes[i].total;
	}
	tt_paths_add_up(paths);
}

static struct tt_error *focus_on(struct tt_paths *paths, const struct tt_selection *selection,
				 const char *pattern)
{
	const struct tt_profile *profile = selection->profile;
	TT_AUTO_FREE bool *chosen =
		calloc(profile->functions.count + TT_EXTRA_LABELS, sizeof(bool));
	TT_TRY_ALLOC(chosen);
	TT_TRY(tt_match_groups(profile, &tt_function_key, pattern, chosen));
	weigh_innermost_calls(paths, chosen);
	if (!paths->nodes.items[0].total)
		return tt_filter_unmatched(selection, &tt_function_key, pattern);
	return NULL;
}

/* Some weight on its way up a call path, and where that has led in the reversed tree. */
struct climber {
	uint32_t path, reversed;
	uint64_t weight;
};

/* All climbers step together, so a branch is known to be too light before it is followed. */
static bool reverse_paths(const struct tt_paths *paths, const struct tt_selection *selection,
			  uint64_t least, struct tt_paths *reversed)
{
	const struct tt_path *nodes = paths->nodes.items;
	TT_AUTO_VECTOR(struct climber) climbers = {0};
	if (!tt_paths_start(reversed))
		return false;
	for (uint32_t i = 1; i < paths->nodes.count; i++)
		if (nodes[i].self &&
		    !tt_vector_push(&climbers, (struct climber){i, 0, nodes[i].self}))
			return false;
	for (uint64_t steps = 0; climbers.count;) {
		tt_vector_each(climber, &climbers) {
			tt_selection_progress(selection, "Finding callers", steps++, 0);
			const struct tt_path *path = &nodes[climber->path];
			climber->reversed =
				tt_paths_child(reversed, climber->reversed, path->label);
			if (climber->reversed == TT_NONE)
				return false;
			struct tt_path *caller = &reversed->nodes.items[climber->reversed];
			caller->total += climber->weight;
			caller->self += path->parent ? 0 : climber->weight;
			caller->cycle = TT_MAX(caller->cycle, path->cycle);
			climber->path = path->parent;
		}
		size_t kept = 0;
		tt_vector_each(climber, &climbers)
			if (climber->path &&
			    reversed->nodes.items[climber->reversed].total >= least)
				climbers.items[kept++] = *climber;
		climbers.count = kept;
	}
	return true;
}

static bool lay_out(struct tt_tree *tree, const struct tt_profile *profile,
		    const struct tt_paths *paths, uint64_t least)
{
	TT_AUTO_FREE struct tt_path_place *places = tt_paths_order(paths, least, true);
	if (!places || !(tree->nodes = calloc((size_t)places[0].end + 1, sizeof(*tree->nodes))))
		return false;
	tree->count = places[0].end;
	tree->pruned = tree->count + 1 < paths->nodes.count;
	for (size_t i = 1; i < paths->nodes.count; i++) {
		const struct tt_path *path = &paths->nodes.items[i];
		if (!places[i].end)
			continue;
		uint32_t parent = path->parent ? places[path->parent].start : UINT32_MAX;
		struct tt_tree_node *node = &tree->nodes[places[i].start];
		*node = (struct tt_tree_node){
			.name = tt_label_name(profile, path->label),
			.total = path->total,
			.self = path->self,
			.depth = path->parent ? tree->nodes[parent].depth + 1 : 0,
			.parent = parent,
			.end = places[i].end,
			.cycle = path->cycle,
		};
		if (path->label >= profile->functions.count)
			continue;
		uint32_t module = profile->functions.items[path->label].module;
		node->module = tt_module_name(profile, module);
		node->module_path = tt_profile_text(profile, profile->modules.items[module].path);
	}
	return true;
}

static uint64_t least_weight(uint64_t whole, double threshold)
{
	/* The slack keeps a node that is exactly at a threshold such as 0.07. */
	double least = ceil((double)whole * threshold * (1 - 1e-12));
	return least < (double)whole ? (uint64_t)least : whole;
}

struct tt_error *tt_tree_open(const struct tt_selection *selection, const struct tt_tree_opts *opts,
			      struct tt_tree **out)
{
	struct tt_tree_opts given;
	TT_TRY(tt_opts_copy(&given, sizeof(given), opts));
	if (!(given.threshold >= 0 && given.threshold <= 1))
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
						   "a tree's threshold cannot be %g",
						   given.threshold),
					 "give a fraction from 0 to 1");
	TT_CLEANUP(tt_tree_closep) struct tt_tree *tree = calloc(1, sizeof(*tree));
	/* A function's innermost calls are found before its recursion is folded. */
	bool focused = given.callers && given.function;
	TT_CLEANUP(tt_paths_free)
	struct tt_paths paths = {.folds_recursion = given.fold_recursion && !focused};
	TT_CLEANUP(tt_paths_free) struct tt_paths reversed = {0};
	TT_AUTO_FREE uint32_t *labels = tt_first_builds(selection->profile, TT_EXTRA_LABELS);
	TT_AUTO_FREE uint32_t *path_of_stack =
		labels ? tt_paths_build(&paths, selection, selection->weights, labels) : NULL;
	TT_TRY_ALLOC(tree && path_of_stack);
	tt_paths_add_up(&paths);
	if (focused)
		TT_TRY(focus_on(&paths, selection, given.function));
	if (focused && given.fold_recursion)
		TT_TRY_ALLOC(tt_paths_fold_recursion(&paths));
	/* Chosen functions may lie in one stack, so their weights can add up to more than all. */
	uint64_t whole = TT_MIN(paths.nodes.items[0].total, selection->coverage.weight);
	uint64_t least = least_weight(whole, given.threshold);
	if (given.callers)
		TT_TRY_ALLOC(reverse_paths(&paths, selection, least, &reversed));
	TT_TRY_ALLOC(lay_out(tree, selection->profile, given.callers ? &reversed : &paths, least));
	*out = TT_TAKE(tree);
	return NULL;
}

void tt_tree_close(struct tt_tree *tree)
{
	if (tree)
		free(tree->nodes);
	free(tree);
}

size_t tt_tree_count(const struct tt_tree *tree)
{
	return tree->count;
}

const struct tt_tree_node *tt_tree_node(const struct tt_tree *tree, size_t index)
{
	return index < tree->count ? &tree->nodes[index] : NULL;
}

bool tt_tree_is_pruned(const struct tt_tree *tree)
{
	return tree->pruned;
}
