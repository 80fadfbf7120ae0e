#include "source/attach.h"

#include "base/clock.h"
#include "kernel/directory.h"

/* A thread that is born of a covered one inherits its taps. One that is born just before its
 * parent is covered does not, and a listing can miss it, so the sweeps go on for a little. */
enum {
	EARLY_SWEEPS = 8,
	LATE_SWEEPS = 5
};

static struct tt_error *sweep(struct tt_attaching *attaching, const struct tt_request *request,
			      struct tt_taps *taps, const struct tt_lanes *lanes)
{
	TT_AUTO_FREE tt_pids threads = {0};
	tt_vector_each(pid, &request->pids)
		TT_TRY(tt_process_threads(*pid, &threads));
	tt_vector_each(tid, &threads) {
		if (tt_map_get(&attaching->covered, (uint64_t)*tid) != TT_NONE ||
		    tt_depot_has_thread(&taps->depot, *tid))
			continue;
		TT_TRY_ALLOC(tt_map_put(&attaching->covered, (uint64_t)*tid, 0));
		tt_vector_each(lane, &lanes->all)
			TT_TRY(tt_taps_open(taps, *tid, lane->cpu, lane->fd));
	}
	return NULL;
}

struct tt_error *tt_attach(struct tt_attaching *attaching, const struct tt_request *request,
			   struct tt_taps *taps, const struct tt_lanes *lanes)
{
	TT_TRY_ALLOC(tt_map_put(&attaching->covered, (uint64_t)gettid(), 0));
	size_t before = 0;
	for (unsigned i = 0; i < EARLY_SWEEPS && attaching->covered.count != before; i++) {
		before = attaching->covered.count;
		TT_TRY(sweep(attaching, request, taps, lanes));
	}
	if (!taps->all.items->opened)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
						   "process %d has no threads to sample",
						   request->pids.items[0]),
					 "check that it still runs, and that /proc is mounted");
	attaching->sweep_at = tt_now();
	return NULL;
}

struct tt_error *tt_attach_stragglers(struct tt_attaching *attaching,
				      const struct tt_request *request, struct tt_taps *taps,
				      const struct tt_lanes *lanes, uint64_t now)
{
	if (!attaching->sweep_at || now < attaching->sweep_at)
		return NULL;
	size_t before = attaching->covered.count;
	TT_TRY(sweep(attaching, request, taps, lanes));
	/* A thread that was being born as the taps started may have inherited stopped ones. */
	if (attaching->covered.count != before)
		tt_taps_switch(taps, TT_TAP_TRACKS | TT_TAP_SAMPLES | TT_TAP_COUNTS, true);
	unsigned done = ++attaching->late_sweeps;
	attaching->sweep_at = done < LATE_SWEEPS ? tt_now() + (TT_MILLISECOND << done) : 0;
	return NULL;
}
