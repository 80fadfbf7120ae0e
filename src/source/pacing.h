/* The stage that holds events to their rate, and gives each sample its true weight. */
#pragma once

#include "source/source.h"

/* Leaves `stage` alone if no event of the request needs it. */
struct tt_error *tt_pacing_open(const struct tt_request *request, struct tt_sink next,
				struct tt_stage *stage);
