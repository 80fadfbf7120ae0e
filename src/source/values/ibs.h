/* AMD's instruction-based sampling. */
#pragma once

#include "kernel/perf.h"
#include "source/values/sink.h"

enum tt_ibs {
	TT_IBS_NONE,
	TT_IBS_OP,
	TT_IBS_FETCH,
};

/* Which unit of this machine, if any, takes the samples of an event. */
enum tt_ibs tt_ibs_unit(const struct perf_event_attr *attr);
/* Gives the fields of those registers that the sample's raw data holds whole. */
void tt_ibs_decode(enum tt_ibs unit, struct tt_cursor raw, const struct tt_value_sink *sink);
