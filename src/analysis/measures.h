/* What a comparison measures in each run. */
#pragma once

#include <ticktally/compare.h>
#include <ticktally/counters.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

TT_DEFINE_CLEANUP(struct tt_run, tt_run_close)

struct tt_measures {
	TT_VECTOR(struct tt_metric) list;
	TT_VECTOR(struct tt_error *) gaps; /* By metric: why a run first lacked it, or NULL. */
	char *events;			   /* To open on each run. */
	bool lacks_hardware;
};

/* Finds out which of the usual events, and of `wanted` (may be NULL), can be counted here. */
struct tt_error *tt_measures_choose(struct tt_measures *measures, struct tt_arena *arena,
				    const char *wanted);
/* One value for each metric, or NaN where there is none. */
struct tt_error *tt_measures_read(const struct tt_measures *measures, struct tt_run *run,
				  const struct tt_run_result *result, double values[]);
/* For a run that has been read, and counts. */
void tt_measures_note_gaps(struct tt_measures *measures, struct tt_run *run,
			   const struct tt_run_result *result);
/* Gaps show as failures of their metrics, but not while runs are read or judged. */
void tt_measures_show_gaps(struct tt_measures *measures, bool shown);
void tt_measures_free(struct tt_measures *measures);
