/* From what the user asked for to what to ask of the kernel. */
#pragma once

#include <ticktally/record.h>

#include "profile/profile.h"
#include "source/request.h"

/* Fills in all but the target and the pids, and adds the profile's events. A rate that had to be
 * changed leaves a warning in the profile. Free the request even after a failure. */
struct tt_error *tt_plan_request(const struct tt_record_opts *opts, struct tt_profile *profile,
				 struct tt_request *request);
/* Tells the profile what the kernel accepted, once a source is open. */
void tt_plan_confirm(const struct tt_request *request, struct tt_profile *profile);
void tt_plan_free(struct tt_request *request);
