/* libticktally-profile: what changed between two recordings, function by function. */
#ifndef TICKTALLY_DIFF_H
#define TICKTALLY_DIFF_H

#include <ticktally/export.h>
#include <ticktally/statistics.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tt_change {
	uint64_t before, after;
	/* 0.05 is 5% more. Growth from nothing is infinite. The interval holds sampling error, and
	 * not what varies from one run to the next. */
	struct tt_interval relative;
	bool significant; /* The interval leaves out 0. */
};

/* The intervals allow for the number of rows. Later versions may add fields at the end. */
struct tt_diff_row {
	const char *name;   /* Without what a compiler adds to its clones. */
	const char *module; /* As in the new recording, if it is there. */
	struct tt_change self, total;
	/* It holds callees that one build seems to have inlined, without debug information. */
	bool holds_callees;
};

/* Later versions may add fields at the end. */
struct tt_diff_info {
	struct tt_change total;
	size_t row_count, significant_count; /* The second counts changes in self weight. */
	/* The total changed, and its functions did so alike, as on a machine of another speed. */
	bool uniform;
	/* Why the recordings may not be comparable, ending with NULL. */
	const char *const *warnings;
};

/* The selections must outlive it. */
struct tt_diff;

/* Compares two selections. Fails with TT_ERR_ARGUMENT if their events differ. */
TT_API struct tt_error *tt_diff_open(const struct tt_selection *before,
				     const struct tt_selection *after, struct tt_diff **out);
/* Releases it. Accepts NULL. */
TT_API void tt_diff_close(struct tt_diff *diff);
/* The change as a whole. The diff owns the result. */
TT_API const struct tt_diff_info *tt_diff_info(const struct tt_diff *diff);
/* By the size of the change in self weight, the largest first. NULL after the last. */
TT_API const struct tt_diff_row *tt_diff_row(const struct tt_diff *diff, size_t index);

struct tt_diff_check {
	const struct tt_diff_row *row; /* NULL for the whole recording. */
	bool self;		       /* Of the function's own code, not with its callees. */
	bool failed;		       /* The whole interval lies above the limit. */
	struct tt_change change;
};

/* Holds the total, and the functions that fit some patterns (see struct tt_condition), against a
 * limit such as 0.05. Sampling error alone fails a check in at most one call in a hundred.
 * The checks are to be freed. It is an error if a pattern fits nothing, or a side is empty. */
TT_API struct tt_error *tt_diff_check(const struct tt_diff *diff, double limit,
				      const char *const *patterns, size_t pattern_count,
				      struct tt_diff_check **checks, size_t *count);

/* Writes a differential flame graph, as tt_export writes a page. */
TT_API struct tt_error *tt_diff_export(const struct tt_diff *diff, const char *title,
				       const struct tt_export_opts *opts, FILE *stream);

#ifdef __cplusplus
}
#endif
#endif
