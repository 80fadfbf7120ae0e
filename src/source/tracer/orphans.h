/* Adopting the command's orphans. Otherwise they could not be found, and under Yama's usual
 * setting not be sampled. */
#pragma once

#include "source/tracer/tracees.h"

struct tt_orphans {
	int list; /* Our children, or -1 when we do not adopt. */
	struct tt_map others;
};

/* Does nothing unless every child that this process gets from now on must be an orphan. */
struct tt_error *tt_orphans_adopt(struct tt_orphans *orphans);
/* Adds the new ones to the tracees, and reaps those that have ended. */
struct tt_error *tt_orphans_attend(struct tt_orphans *orphans, struct tt_tracees *tracees);
void tt_orphans_close(struct tt_orphans *orphans);
