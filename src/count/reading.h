/* What a back end reads, and the arithmetic that makes a count of it. */
#pragma once

#include "base/util.h"

/* Totals since the open. A back end whose events never share a counter leaves the times zero. */
struct tt_reading {
	uint64_t raw, enabled, running;
};

static inline void tt_reading_add(struct tt_reading *sum, struct tt_reading more)
{
	sum->raw += more.raw;
	sum->enabled += more.enabled;
	sum->running += more.running;
}

/* Adds a task's reading on one more core type. Each type's event is enabled all the time, and
 * runs only while the task is on such a core. */
static inline void tt_reading_add_core_type(struct tt_reading *sum, struct tt_reading more)
{
	sum->raw += more.raw;
	sum->enabled = TT_MIN(sum->enabled, more.enabled);
	sum->running += more.running;
}

/* The count over the whole enabled time. */
static inline uint64_t tt_reading_scaled(struct tt_reading reading)
{
	if (TT_LIKELY(reading.running >= reading.enabled) || !reading.running)
		return reading.raw;
	__uint128_t scaled = (__uint128_t)reading.raw * reading.enabled / reading.running;
	return (uint64_t)TT_MIN(scaled, UINT64_MAX);
}
