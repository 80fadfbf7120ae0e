/* A request's events, as they are opened on each task and CPU. */
#pragma once

#include "base/map.h"
#include "kernel/depot.h"
#include "source/record.h"
#include "source/request.h"
#include "source/sizing.h"

enum tt_tap_role {
	TT_TAP_SAMPLES = 1,
	TT_TAP_FOLLOWS = 2,    /* It starts and stops with the leader of its group. */
	TT_TAP_TRACKS = 4,     /* It only tells of mappings, tasks and switches. */
	TT_TAP_SMALL_GEAR = 8, /* The first event again, with a small copy; see gearbox.h. */
	TT_TAP_COUNTS = 16,    /* It counts an event whose strides take turns; see pacing.h. */
};

struct tt_tap {
	struct perf_event_attr attr;
	enum tt_tap_role role;
	struct tt_sampled_event *event; /* Whose samples it gives, or on whose behalf it tracks. */
	bool opened;			/* Its attributes are settled. */
	bool rests, shifts;		/* As its event did at the last shift; and that is new. */
	uint64_t count, lost;		/* At the last reading. */
};

/* All zeros, then tt_taps_plan. */
struct tt_taps {
	TT_VECTOR(struct tt_tap) all;
	struct tt_map by_id; /* Empty unless records have an identifier. */
	struct tt_depot depot;
};

struct tt_error *tt_taps_plan(struct tt_taps *taps, struct tt_request *request,
			      const struct tt_sizes *sizes);
/* An event that gives nothing, on which to map a CPU's ring for the taps. */
struct tt_error *tt_taps_open_holder(const struct tt_request *request, const struct tt_sizes *sizes,
				     int cpu, int *ring_fd);
/* Opens them all, stopped, for one task or for -1. A task that has gone is no error. */
struct tt_error *tt_taps_open(struct tt_taps *taps, pid_t task, int cpu, int ring_fd);
/* Starts or stops those with one of these roles, in the tasks that inherited them too. */
void tt_taps_switch(struct tt_taps *taps, unsigned roles, bool on);
/* Stops those whose events have come to rest and starts those that no longer do, or does so
 * `again`. Returns whether any has changed. */
bool tt_taps_shift_strides(struct tt_taps *taps, bool again);
/* Has those with one of these roles note what they have counted and lost. */
void tt_taps_read(struct tt_taps *taps, unsigned roles);
/* What the kernel had counted of one of the profile's events at the last reading. */
uint64_t tt_taps_count(const struct tt_taps *taps, uint32_t event);
void tt_taps_close(struct tt_taps *taps);

/* The tap that wrote a record, and the identifier that it has there; NULL if there is none. */
const struct tt_tap *tt_taps_find(const struct tt_taps *taps, struct tt_cursor record,
				  uint64_t *id);
