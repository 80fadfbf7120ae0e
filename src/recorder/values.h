/* Turns what a sample carries beside its stack into attached values. */
#pragma once

#include "kernel/perf.h"

/* Adds to a sampled event the fields that its samples should carry, under tt_record_flags.
 * `leads_group` says that other events follow it. */
void tt_values_request(struct perf_event_attr *attr, bool leads_group, uint32_t flags);
