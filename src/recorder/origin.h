/* Describing this machine and this moment in a new profile. */
#pragma once

#include "profile/profile.h"

/* Time 0 of the profile is now. `command` ends with NULL. */
struct tt_error *tt_origin_describe(struct tt_profile *profile, char *const command[]);
