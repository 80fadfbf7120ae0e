/* From what the user asked for to what to ask of the kernel. */
#pragma once

#include <ticktally/record.h>

#include "profile/profile.h"
#include "source/live.h"

/* Fills in all but the pid. A rate that had to be lowered leaves a warning in the profile. */
struct tt_error *tt_plan_sampling(const struct tt_record_opts *opts, struct tt_profile *profile,
				  struct tt_live_request *request);
