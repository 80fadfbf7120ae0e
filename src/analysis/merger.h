/* Copies the samples of named profiles into one recording, a profile at a time. */
#pragma once

#include <ticktally/merge.h>

#include "analysis/selection.h"

TT_DEFINE_CLEANUP(struct tt_merger, tt_merger_close)

/* As tt_merger_add, for the selected samples alone. */
struct tt_error *tt_merger_add_selection(struct tt_merger *merger,
					 const struct tt_selection *selection);
