/* From one of perf's recordings to a named profile. */
#pragma once

#include "profile/profile.h"
#include "source/perf_data/perf_data.h"

struct tt_error *tt_import_perf_data(const struct tt_perf_input *input,
				     const struct tt_profile_opts *opts, struct tt_profile **out);
