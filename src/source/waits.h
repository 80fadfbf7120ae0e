/* The stage that turns the time in which threads do not run into samples. */
#pragma once

#include "source/source.h"

/* Leaves `stage` alone unless the request asks for that. */
struct tt_error *tt_waits_open(const struct tt_request *request, struct tt_sink next,
			       struct tt_stage *stage);

/* These also take a stage that was left alone. */

/* Looks at the long waits whose turn has not come. The source must still tell of switches. */
struct tt_error *tt_waits_look_last(const struct tt_stage *stage);
/* A process whose waits the kernel would not show; 0 if there was none. */
uint32_t tt_waits_hidden_process(const struct tt_stage *stage);
