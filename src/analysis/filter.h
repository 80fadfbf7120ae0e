/* Turning a user's filters into a selection's tests, and explaining those that match nothing. */
#pragma once

#include "analysis/selection.h"

struct tt_error *tt_filter_event(struct tt_selection *selection, const char *name);
/* Adds the tests for the conditions and the time range, and words for them. */
struct tt_error *tt_filter_samples(struct tt_selection *selection,
				   const struct tt_selection_opts *opts);
/* Says that none of the samples in `among` has `pattern`, and what they do have. */
struct tt_error *tt_filter_unmatched(const struct tt_selection *among,
				     const struct tt_group_key *key, const char *pattern);
/* Says why filters that each matched something leave no sample. */
struct tt_error *tt_filter_explain_empty(const struct tt_selection *selection,
					 const struct tt_selection_opts *opts);
