/* Without debug information, an inlined function's samples land in its caller. The sign of that is
 * a callee that one side lacks, whose caller has gained about its weight there. */
#include "analysis/diff.h"

/* The evidence needed that a caller's own weight changed, in standard deviations. */
#define LEAST_SCORE 2.0

/* For each path of a function that only this side has: the nearest caller in its module that both
 * have. TT_NONE for other paths. */
static uint32_t *find_hosts(const struct tt_diff *diff, size_t side)
{
	const struct tt_paths *paths = &diff->sides[side].paths;
	uint32_t *hosts = malloc(paths->nodes.count * sizeof(*hosts));
	for (size_t i = 0; hosts && i < paths->nodes.count; i++) {
		const struct tt_path *path = &paths->nodes.items[i];
		hosts[i] = TT_NONE;
		if (!path->parent || diff->functions.items[path->label].total[!side].weight)
			continue;
		uint32_t label = paths->nodes.items[path->parent].label;
		const struct tt_diff_function *caller = &diff->functions.items[label];
		if (caller->modules[side] != diff->functions.items[path->label].modules[side])
			continue;
		if (!caller->total[!side].weight)
			hosts[i] = hosts[path->parent];
		else if (!caller->has_lines[!side])
			hosts[i] = label;
	}
	return hosts;
}

static bool absorbed(const struct tt_diff *diff, const struct tt_diff_function *host, size_t side,
		     uint64_t callees)
{
	uint64_t here = host->self[side].weight, there = host->self[!side].weight;
	return callees && there > here && there - here > callees / 2 &&
	       tt_diff_change(diff, host->self, LEAST_SCORE).significant;
}

static bool fold_side(struct tt_diff *diff, size_t side, bool *changed)
{
	struct tt_path *paths = diff->sides[side].paths.nodes.items;
	size_t count = diff->sides[side].paths.nodes.count;
	TT_AUTO_FREE uint32_t *hosts = find_hosts(diff, side);
	TT_AUTO_FREE uint64_t *callees = calloc(diff->functions.count + 1, sizeof(*callees));
	if (!hosts || !callees)
		return false;
	for (size_t i = 1; i < count; i++)
		if (hosts[i] != TT_NONE)
			callees[hosts[i]] += paths[i].self;
	for (size_t i = 0; i < diff->functions.count; i++)
		if (absorbed(diff, &diff->functions.items[i], side, callees[i]))
			*changed = diff->functions.items[i].holds_callees = true;
		else
			callees[i] = 0;
	for (size_t i = 1; i < count; i++)
		if (hosts[i] != TT_NONE && callees[hosts[i]])
			paths[i].label = hosts[i];
	return true;
}

bool tt_diff_fold_inlined(struct tt_diff *diff, bool *changed)
{
	return fold_side(diff, TT_BEFORE, changed) && fold_side(diff, TT_AFTER, changed);
}
