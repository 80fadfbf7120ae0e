/* libticktally-profile: jobs that run as many ranks, on many hosts. */
#ifndef TICKTALLY_RANKS_H
#define TICKTALLY_RANKS_H

#include <ticktally/analysis.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where each rank's recording goes unless another place is named. */
#define TT_DEFAULT_RANK_PROFILE "profile.%r.tally"
/* A glob for them all. */
#define TT_DEFAULT_RANK_PROFILES "profile.*.tally"

/* The rank that Open MPI, MVAPICH, PMI, PMIx or srun gave the calling process; -1 for none. */
TT_API int tt_launcher_rank(void);

/* Replaces %h with the host, %p with the caller's pid, %r with its rank and %% with %. Any other %
 * stays. NULL gives a recording's default name. Free the result with free(). */
TT_API struct tt_error *tt_output_name(const char *pattern, char **out);

/* One function's weight across the places. A place that never ran it counts as 0.
 * Later versions may add fields at the end. */
struct tt_spread_row {
	const char *name, *module;
	uint64_t min, max;
	double mean;
	const char *min_at, *max_at; /* The first place that has that weight. */
};

struct tt_spread_opts {
	size_t size;	 /* sizeof(struct tt_spread_opts) */
	const char *key; /* The places: "rank", which NULL stands for, or "host". */
	bool totals;	 /* A function's weight includes what it calls. */
	char reserved[7];
};

/* Rows go by how far the maximum lies above the mean, which is what balance would save. */
struct tt_spread_table;

/* Compares each function's weight across ranks or hosts. Fails with TT_ERR_ARGUMENT if the
 * recording has no such places. */
TT_API struct tt_error *tt_spread_open(const struct tt_selection *selection,
				       const struct tt_spread_opts *opts,
				       struct tt_spread_table **out);
/* Releases it. Accepts NULL. */
TT_API void tt_spread_close(struct tt_spread_table *spread);
/* The number of rows. */
TT_API size_t tt_spread_count(const struct tt_spread_table *spread);
/* Counts from 0, and gives NULL after the last. */
TT_API const struct tt_spread_row *tt_spread_row(const struct tt_spread_table *spread,
						 size_t index);
/* How many places were compared: all that the filters on rank and host allow. */
TT_API size_t tt_spread_place_count(const struct tt_spread_table *spread);

#ifdef __cplusplus
}
#endif
#endif
