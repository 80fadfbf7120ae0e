/* A profile that shares nothing with another. */
#pragma once

#include "profile/profile.h"

/* Items keep their indexes. As in a profile that was read, none can be found by interning. NULL
 * when memory runs out. */
struct tt_profile *tt_profile_copy(struct tt_profile *profile);
