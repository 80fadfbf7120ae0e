/* Names for JIT code that depend on when a sample was taken. */
#pragma once

#include "profile/profile.h"

/* For a profile that was read, before it is named: looks for the dumps that its recorder did not
 * live to read. */
struct tt_error *tt_jit_list_the_rest(struct tt_profile *profile);
/* For a profile that was read and is named: gives each sample the frames of the loads that were in
 * force at its time. This uses the loads up. */
struct tt_error *tt_jit_resolve(struct tt_profile *profile);
