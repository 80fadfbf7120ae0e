/* Samples of running programs through perf events, from one ring for each CPU. */
#pragma once

#include "source/source.h"

/* `request` outlives the source. The calling thread is never sampled, except by the system's. */
struct tt_error *tt_live_open(struct tt_request *request, struct tt_source **out);
