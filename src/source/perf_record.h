/* The kernel's record layout. */
#pragma once

#include "kernel/perf.h"
#include "source/record.h"

/* Reads one record, header included, of an event with these attributes. False when it is
 * shorter than they say. */
bool tt_perf_record_parse(struct tt_cursor bytes, const struct perf_event_attr *attr,
			  struct tt_record *record);
