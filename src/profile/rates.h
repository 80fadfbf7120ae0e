/* How each event's rate went: what a recording notes of it, and what follows for a reader. */
#pragma once

#include "profile/profile.h"

/* Adds the rates to `info`, whose events are counted, and warns of events that samples miss. */
TT_MUST_CHECK bool tt_rates_summarise(struct tt_profile *profile, struct tt_profile_info *info);
