/* The quantities that the kernel accounts for every task, whether or not anybody counts. */
#pragma once

#include <sys/resource.h>

#include "event/event.h"

/* Sets of quantities. */
enum {
	TT_SWITCH_KINDS =
		1 << TT_QUANTITY_VOLUNTARY_SWITCHES | 1 << TT_QUANTITY_INVOLUNTARY_SWITCHES,
	TT_SWITCHES = 1 << TT_QUANTITY_CONTEXT_SWITCHES | TT_SWITCH_KINDS,
	TT_FAULTS = 1 << TT_QUANTITY_PAGE_FAULTS | 1 << TT_QUANTITY_MINOR_FAULTS |
		    1 << TT_QUANTITY_MAJOR_FAULTS,
	TT_MIGRATIONS = 1 << TT_QUANTITY_MIGRATIONS,
	TT_CLOCKS = 1 << TT_QUANTITY_TASK_CLOCK | 1 << TT_QUANTITY_CPU_CLOCK,
	TT_ACCOUNTED = TT_SWITCHES | TT_FAULTS | TT_MIGRATIONS | TT_CLOCKS,
};

struct tt_tally {
	uint64_t voluntary, involuntary, minor, major, migrations, time;
};

static inline uint64_t tt_tally_get(const struct tt_tally *tally, enum tt_quantity quantity)
{
	switch (quantity) {
	case TT_QUANTITY_CONTEXT_SWITCHES:
		return tally->voluntary + tally->involuntary;
	case TT_QUANTITY_VOLUNTARY_SWITCHES:
		return tally->voluntary;
	case TT_QUANTITY_INVOLUNTARY_SWITCHES:
		return tally->involuntary;
	case TT_QUANTITY_PAGE_FAULTS:
		return tally->minor + tally->major;
	case TT_QUANTITY_MINOR_FAULTS:
		return tally->minor;
	case TT_QUANTITY_MAJOR_FAULTS:
		return tally->major;
	case TT_QUANTITY_MIGRATIONS:
		return tally->migrations;
	default:
		return tally->time;
	}
}

/* Sets the switches and the faults. */
static inline void tt_tally_set_events(struct tt_tally *tally, const struct rusage *usage)
{
	tally->voluntary = (uint64_t)usage->ru_nvcsw;
	tally->involuntary = (uint64_t)usage->ru_nivcsw;
	tally->minor = (uint64_t)usage->ru_minflt;
	tally->major = (uint64_t)usage->ru_majflt;
}

void tt_tally_add_usage(struct tt_tally *tally, const struct rusage *usage);
/* Raises each quantity to what `now` has beyond `base`. */
void tt_tally_raise(struct tt_tally *tally, const struct tt_tally *now,
		    const struct tt_tally *base);
