/* Extends a live source to threads that are running already. */
#pragma once

#include "source/live.h"

/* Samples every thread of the process but the one that `live` was opened on, which only lends its
 * events to hold the rings. Threads that are born meanwhile or later are covered too. */
struct tt_error *tt_live_attach(struct tt_live *live, pid_t pid,
				const struct tt_live_request *request);
/* Due after each drain. Covers the threads that slipped through, until there are none. */
struct tt_error *tt_live_sweep(struct tt_live *live, const struct tt_live_request *request);
