/* Telling which binaries of a recording from elsewhere could not be had. */
#pragma once

#include "process/binaries.h"

/* One warning for those that are not there, and one for those that have changed. */
TT_MUST_CHECK bool tt_warn_of_missing(struct tt_profile *profile,
				      const struct tt_binaries *binaries);
