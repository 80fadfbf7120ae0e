/* The stage that holds events to their rate, and gives each sample its true weight.
 *
 * The kernel gives more samples than are wanted, the carrier, and the stage keeps one for each of
 * the governor's periods. For an event that the kernel counts itself, its frequency mode is no
 * good as a carrier: it overshoots, misstates periods, and has a short process inherit a period
 * that it never reaches. Nor can a period be changed in children. So such an event is in the
 * request several times, each with a longer fixed period, and all but one of these strides rest.
 *
 * Whatever the weights fall short of the kernel's count is owed. Where later samples cannot make it
 * up, as after a burst and at the end, it goes to a sample that was held in reserve. */
#pragma once

#include "source/source.h"

/* The least rate of a carrier. Each thread's last stride goes unsampled, so it must be short. */
#define TT_CARRIER_RATE 250.0

/* Leaves `stage` alone if no event of the request needs it. The stage changes which events rest. */
struct tt_error *tt_pacing_open(const struct tt_request *request, struct tt_sink next,
				struct tt_stage *stage);
