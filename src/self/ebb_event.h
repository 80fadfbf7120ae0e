/* From an event's attributes to those of an EBB event, which is raw and names its counter. */
#pragma once

#include "kernel/perf.h"

/* Whether POWER has a raw code for it. */
bool tt_ebb_event_is_known(const struct perf_event_attr *attr);

/* Rewrites a known event as a group's leader, on a counter that has no bit in `taken`.
 * PMC1 is bit 0. */
struct tt_error *tt_ebb_event_place(struct perf_event_attr *attr, const char *name, unsigned taken,
				    unsigned *pmc);
