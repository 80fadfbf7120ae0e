/* The stage that turns the time in which threads do not run into samples. */
#pragma once

#include "source/source.h"

/* Leaves `stage` alone unless the request asks for that. */
struct tt_error *tt_waits_open(const struct tt_request *request, struct tt_sink next,
			       struct tt_stage *stage);
