/* Holding a difference against a limit. */
#include "analysis/diff.h"
#include "analysis/match.h"

/* The chance that sampling error alone fails any of the checks. */
#define GATE_RISK 0.01

static struct tt_error *explain_no_match(const struct tt_diff *diff, const char *pattern)
{
	struct tt_error *error = tt_errorf(
		TT_ERR_ARGUMENT, "the limit was not checked: no function matches '%s'", pattern);
	tt_vector_each(function, &diff->functions)
		if (tt_match_name(pattern, function->name))
			return tt_error_remedied(
				error,
				"one build seems to have inlined it; name its caller, or build with -g");
	return tt_error_remedied(error, "name one that has samples in either recording");
}

/* A renamed function would pass any limit. One that had few samples may just have been missed. */
static struct tt_error *check_presence(const struct tt_diff *diff, const char *pattern,
				       enum tt_closeness fit)
{
	bool vanished = false;
	tt_vector_each(entry, &diff->entries) {
		if (tt_match_name(pattern, entry->row.name) != fit)
			continue;
		if (entry->row.total.after)
			return NULL;
		vanished |= entry->row.total.significant;
	}
	if (!vanished)
		return NULL;
	return tt_error_remedied(
		tt_errorf(TT_ERR_ARGUMENT,
			  "the limit was not checked: '%s' is gone from the new recording",
			  pattern),
		"if it was renamed, inlined or removed, name its caller instead");
}

static struct tt_error *choose(const struct tt_diff *diff, const char *typed, bool *chosen)
{
	TT_AUTO_FREE char *pattern = tt_pattern_trim(typed);
	TT_TRY_ALLOC(pattern);
	tt_strip_clone_marks(pattern);
	enum tt_closeness best = TT_MATCH_NONE;
	tt_vector_each(entry, &diff->entries)
		best = TT_MAX(best, tt_match_name(pattern, entry->row.name));
	if (best == TT_MATCH_NONE)
		return explain_no_match(diff, pattern);
	for (size_t i = 0; i < diff->entries.count; i++)
		chosen[i] |= tt_match_name(pattern, diff->entries.items[i].row.name) == best;
	return check_presence(diff, pattern, best);
}

struct tt_error *tt_diff_check(const struct tt_diff *diff, double limit,
			       const char *const *patterns, size_t pattern_count,
			       struct tt_diff_check **checks, size_t *count)
{
	struct tt_sampled all[] = {diff->sides[TT_BEFORE].all, diff->sides[TT_AFTER].all};
	if (!all[TT_BEFORE].weight || !all[TT_AFTER].weight)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT,
				  "the limit was not checked: the %s recording has no samples",
				  all[TT_BEFORE].weight ? "new" : "old"),
			"record a longer run, or at a higher rate");
	TT_AUTO_FREE bool *chosen = calloc(diff->entries.count + 1, sizeof(*chosen));
	TT_TRY_ALLOC(chosen);
	for (size_t i = 0; i < pattern_count; i++)
		TT_TRY(choose(diff, patterns[i], chosen));
	*count = 1;
	for (size_t i = 0; i < diff->entries.count; i++)
		*count += chosen[i] ? 2 : 0;
	struct tt_diff_check *next = *checks = calloc(*count, sizeof(*next));
	TT_TRY_ALLOC(next);
	double score = tt_normal_score(GATE_RISK / (double)*count);
	(next++)->change = tt_diff_change(diff, all, score);
	for (size_t i = 0; i < diff->entries.count; i++) {
		const struct tt_diff_entry *entry = &diff->entries.items[i];
		for (int self = 0; chosen[i] && self < 2; self++)
			*next++ = (struct tt_diff_check){
				&entry->row, self,
				.change = tt_diff_change(
					diff, self ? entry->function->self : entry->function->total,
					score)};
	}
	for (struct tt_diff_check *check = *checks; check < next; check++)
		check->failed = check->change.relative.low > limit;
	return NULL;
}
