/* Whether two recordings measure the same thing. */
#pragma once

#include "analysis/selection.h"

#define TT_DIFF_MOST_WARNINGS 4

struct tt_error *tt_diff_check_events(const struct tt_coverage *before,
				      const struct tt_coverage *after);
void tt_diff_find_warnings(const struct tt_selection *before, const struct tt_selection *after,
			   const char *warnings[TT_DIFF_MOST_WARNINGS]);
