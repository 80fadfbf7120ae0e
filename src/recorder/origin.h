/* What a recording says about where and when it was made. */
#pragma once

#include "profile/profile.h"
#include "source/request.h"

/* `command` is used only if it is the request's target. */
struct tt_error *tt_origin_describe(struct tt_profile *profile, const struct tt_request *request,
				    char *const command[]);
/* Makes now the profile's time 0. */
void tt_origin_start_clock(struct tt_profile *profile);
