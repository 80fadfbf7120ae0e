/* A counter set: events, and the feeds that count them. */
#pragma once

#include "count/own_thread.h"

struct tt_counters {
	/* The token of the thread that can read the set from `own_thread` or `plain` alone, or
	 * none's. */
	uint64_t quick_reader;
	struct tt_own_thread *own_thread;
	struct tt_plain_group plain;
	TT_VECTOR(struct tt_slot) slots;
	TT_VECTOR(struct tt_feed *) feeds;
	bool enabled;
	uint64_t enabled_at, enabled_time;
	struct tt_counted target;
	tt_events events;
};

#define TT_NO_READER UINT64_MAX

TT_DEFINE_CLEANUP(struct tt_counters, tt_counters_close)

/* Takes over `events`, whether or not it fails. `run` is for a held command. */
struct tt_error *tt_counters_create(tt_events *events, const struct tt_counters_opts *opts,
				    struct tt_ledger *run, struct tt_counters **out);
/* The command's exec, at `time`, has enabled the set. */
void tt_counters_started(struct tt_counters *counters, uint64_t time);
