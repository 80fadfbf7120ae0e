/* Chooses which of an event's strides the kernel samples by; see pacing.h. */
#pragma once

#include "source/governor.h"
#include "source/request.h"

struct tt_strides {
	struct tt_sampled_event *first, *end; /* The event's part of the request. */
	bool per_task; /* Each task has a counter of its own, whose rest is lost when it exits. */
	struct tt_governor carrier;
	uint64_t chosen; /* 0 when the kernel chooses. */
	uint64_t frequent_until;
	double life, since_exit; /* Events between two exits: as a rule, and now. */
};

/* There were `events` more in the `seconds` up to `time`. Changes which events rest. */
void tt_strides_observe(struct tt_strides *strides, double events, double seconds, uint64_t time);
void tt_strides_note_exit(struct tt_strides *strides);
