/* Notes in a profile what happens to the rates of its events. */
#pragma once

#include "profile/profile.h"
#include "source/record.h"

/* Takes a THROTTLE, UNTHROTTLE, PERIOD or TOTAL record. */
struct tt_error *tt_rate_log(struct tt_profile *profile, const struct tt_record *record);
