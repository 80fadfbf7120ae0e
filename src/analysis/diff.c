/* Weighs each function in two recordings, and ranks the changes. */
#include "analysis/diff.h"

#include <math.h>

#include "kernel/worker.h"

/* The chance that sampling error alone is marked as a change: in the total, and in any row. */
#define TOTAL_RISK 0.01
#define ROWS_RISK 0.05

#define SIDE_ON_WORKER TT_BEFORE
/* With fewer stacks and samples, a thread would cost more than it saves. */
#define FEWEST_FOR_WORKER 10000

struct side_job {
	bool (*run)(struct tt_diff *diff, size_t side);
	struct tt_diff *diff;
	bool done;
};

static void run_side_job(void *context, size_t slot)
{
	struct side_job *job = context;
	(void)slot;
	job->done = job->run(job->diff, SIDE_ON_WORKER);
}

static bool on_both_sides(struct tt_diff *diff, bool (*run)(struct tt_diff *, size_t side))
{
	const struct tt_selection *selection = diff->sides[SIDE_ON_WORKER].selection;
	if (selection->profile->stacks.count + selection->coverage.samples < FEWEST_FOR_WORKER)
		return run(diff, TT_BEFORE) && run(diff, TT_AFTER);
	struct side_job job = {run, diff};
	struct tt_worker worker = {run_side_job, &job, TT_SIDES};
	tt_worker_hand_over(&worker);
	bool done = run(diff, !SIDE_ON_WORKER);
	tt_worker_stop(&worker);
	return done && job.done;
}

static void add_squares(struct tt_diff_side *side, const uint32_t *path_of)
{
	const struct tt_selection *selection = side->selection;
	if (selection->lightest == selection->heaviest) {
		double weight = (double)selection->lightest;
		for (size_t i = 0; i < side->paths.nodes.count; i++)
			side->squares[i] = (double)side->paths.nodes.items[i].self * weight;
		side->all.squares = (double)selection->coverage.weight * weight;
		return;
	}
	struct tt_sample_decoder decoder = tt_sample_decoder_start(selection->profile);
	while (tt_selection_next(selection, &decoder)) {
		double weight = (double)decoder.sample.weight;
		side->squares[path_of[decoder.sample.stack]] += weight * weight;
		side->all.squares += weight * weight;
	}
}

static bool read_side(struct tt_diff *diff, size_t index)
{
	struct tt_diff_side *side = &diff->sides[index];
	struct tt_selection selection = *side->selection;
	if (index == SIDE_ON_WORKER)
		selection.progress = NULL;
	TT_AUTO_FREE uint32_t *path_of =
		tt_paths_build(&side->paths, &selection, selection.weights, NULL);
	if (!path_of || !(side->squares = tt_stack_array(side->paths.nodes.count, sizeof(double))))
		return false;
	add_squares(side, path_of);
	side->all.weight = selection.coverage.weight;
	return true;
}

static void add(struct tt_sampled *sum, struct tt_sampled part)
{
	sum->weight += part.weight;
	sum->squares += part.squares;
}

/* Walks depth first, so that only a function's outermost calls count for its total. */
static bool weigh_side(struct tt_diff *diff, size_t side)
{
	const struct tt_path *paths = diff->sides[side].paths.nodes.items;
	uint32_t count = (uint32_t)diff->sides[side].paths.nodes.count;
	TT_AUTO_FREE struct visit {
		struct tt_sampled total;
		uint32_t next_child, sibling;
	} *visits = tt_stack_array(count, sizeof(*visits));
	/* Apart from the functions, whose cache lines the other side's thread would share. */
	TT_AUTO_FREE struct sum {
		struct tt_sampled self, total;
		uint32_t open_calls;
	} *sums = calloc(diff->functions.count + 1, sizeof(*sums));
	if (!visits || !sums)
		return false;
	for (uint32_t i = 1; i < count; i++) {
		visits[i].sibling = visits[paths[i].parent].next_child;
		visits[paths[i].parent].next_child = i;
	}
	for (uint32_t at = 0; at || visits[0].next_child;) {
		uint32_t child = visits[at].next_child;
		if (child) {
			visits[at].next_child = visits[child].sibling;
			sums[paths[at = child].label].open_calls++;
			continue;
		}
		struct sum *sum = &sums[paths[at].label];
		struct tt_sampled self = {paths[at].self, diff->sides[side].squares[at]};
		add(&sum->self, self);
		add(&visits[at].total, self);
		if (!--sum->open_calls)
			add(&sum->total, visits[at].total);
		add(&visits[paths[at].parent].total, visits[at].total);
		at = paths[at].parent;
	}
	for (size_t i = 0; i < diff->functions.count; i++) {
		diff->functions.items[i].self[side] = sums[i].self;
		diff->functions.items[i].total[side] = sums[i].total;
	}
	return true;
}

/* One typical sample is added, since a few light ones, or none, say little about the next. */
double tt_diff_grain(const struct tt_diff_side *side, struct tt_sampled part)
{
	const struct tt_coverage *coverage = &side->selection->coverage;
	if (!side->all.weight)
		return (double)TT_MAX(coverage->period, 1);
	double samples = (double)coverage->samples;
	return (part.squares + side->all.squares / samples) /
	       ((double)part.weight + (double)side->all.weight / samples);
}

struct tt_change tt_diff_change(const struct tt_diff *diff, const struct tt_sampled *weights,
				double score)
{
	struct tt_rate rates[TT_SIDES];
	for (size_t side = 0; side < TT_SIDES; side++) {
		double grain = tt_diff_grain(&diff->sides[side], weights[side]);
		rates[side] = (struct tt_rate){(double)weights[side].weight / grain, grain};
	}
	struct tt_change change = {weights[TT_BEFORE].weight, weights[TT_AFTER].weight,
				   tt_rate_growth(rates[TT_BEFORE], rates[TT_AFTER], score)};
	if (change.before == change.after)
		change.relative.estimate = 0;
	change.significant = change.relative.low > 0 || change.relative.high < 0;
	return change;
}

static uint64_t size_of(const struct tt_change *change)
{
	return TT_MAX(change->before, change->after) - TT_MIN(change->before, change->after);
}

static int compare_entries(const void *left, const void *right)
{
	const struct tt_diff_row *a = &((const struct tt_diff_entry *)left)->row;
	const struct tt_diff_row *b = &((const struct tt_diff_entry *)right)->row;
	return TT_ORDER(size_of(&b->self), size_of(&a->self)) ?:
	       TT_ORDER(b->self.after, a->self.after) ?:
	       TT_ORDER(size_of(&b->total), size_of(&a->total)) ?: strcmp(a->name, b->name) ?:
	       strcmp(a->module, b->module);
}

static bool make_rows(struct tt_diff *diff)
{
	size_t compared = diff->functions.count;
	diff->row_score = tt_normal_score(ROWS_RISK / 2 / (double)TT_MAX(compared, 1));
	tt_vector_each(function, &diff->functions) {
		struct tt_diff_row row = {function->name, function->module,
					  tt_diff_change(diff, function->self, diff->row_score),
					  tt_diff_change(diff, function->total, diff->row_score),
					  function->holds_callees};
		if ((!row.total.before && !row.total.after) || strcmp(row.name, TT_CUT_NAME) == 0)
			continue;
		diff->info.significant_count += row.self.significant;
		if (!tt_vector_push(&diff->entries, (struct tt_diff_entry){row, function}))
			return false;
	}
	tt_vector_sort(&diff->entries, compare_entries);
	diff->info.row_count = diff->entries.count;
	return true;
}

static bool is_uniform(const struct tt_diff *diff)
{
	double overall = diff->info.total.relative.estimate;
	tt_vector_each(entry, &diff->entries)
		if (overall < entry->row.self.relative.low ||
		    overall > entry->row.self.relative.high)
			return false;
	return diff->info.total.significant && diff->info.significant_count > 1;
}

struct tt_error *tt_diff_open(const struct tt_selection *before, const struct tt_selection *after,
			      struct tt_diff **out)
{
	TT_TRY(tt_diff_check_events(&before->coverage, &after->coverage));
	TT_CLEANUP(tt_diff_closep) struct tt_diff *diff = calloc(1, sizeof(*diff));
	TT_TRY_ALLOC(diff && (diff->names = tt_profile_new()));
	diff->sides[TT_BEFORE].selection = before;
	diff->sides[TT_AFTER].selection = after;
	bool folded = false;
	TT_TRY_ALLOC(on_both_sides(diff, read_side) && tt_diff_match(diff) &&
		     on_both_sides(diff, weigh_side) && tt_diff_fold_inlined(diff, &folded) &&
		     (!folded || on_both_sides(diff, weigh_side)) && make_rows(diff));
	struct tt_sampled all[] = {diff->sides[TT_BEFORE].all, diff->sides[TT_AFTER].all};
	diff->info.total = tt_diff_change(diff, all, tt_normal_score(TOTAL_RISK / 2));
	diff->info.uniform = is_uniform(diff);
	tt_diff_find_warnings(before, after, diff->warnings);
	diff->info.warnings = diff->warnings;
	*out = TT_TAKE(diff);
	return NULL;
}

void tt_diff_close(struct tt_diff *diff)
{
	if (!diff)
		return;
	for (size_t side = 0; side < TT_SIDES; side++) {
		tt_paths_free(&diff->sides[side].paths);
		free(diff->sides[side].squares);
	}
	tt_vector_free(&diff->functions);
	tt_vector_free(&diff->entries);
	tt_profile_close(diff->names);
	free(diff);
}

const struct tt_diff_info *tt_diff_info(const struct tt_diff *diff)
{
	return &diff->info;
}

const struct tt_diff_row *tt_diff_row(const struct tt_diff *diff, size_t index)
{
	return index < diff->entries.count ? &diff->entries.items[index].row : NULL;
}
