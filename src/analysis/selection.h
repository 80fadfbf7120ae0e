/* The samples that pass a user's filters, added up for each stack. */
#pragma once

#include "analysis/keys.h"

/* The letters that may end an event's name. */
#define TT_EVENT_MODIFIERS "ukhGHIpPDeWS"

struct tt_sample_filter {
	struct tt_group_key key;
	bool *chosen; /* For each group. */
};

struct tt_selection {
	const struct tt_profile *profile;
	struct tt_coverage coverage;
	uint64_t *weights; /* For each stack: of the selected samples that end there. */
	/* What spares a writer a pass over the selected samples. */
	uint64_t lightest, heaviest;
	bool out_of_order; /* One is earlier than the one before it. */

	bool narrowed; /* An event, a sum or a filter was asked for. */
	uint32_t event;
	tt_string sum;	     /* The name of the value that weighs samples, or 0. */
	uint64_t from, last; /* Both are included. */
	TT_VECTOR(struct tt_sample_filter) sample_filters;
	bool *stack_refused; /* NULL when no filter looks at stacks. */

	tt_progress_fn *progress;
	void *progress_context;
	uint64_t stacks[TT_STACK_QUALITY_COUNT];
	TT_VECTOR(const char *) warnings, event_names;
	TT_VECTOR(char) filter_words;
};

TT_DEFINE_CLEANUP(struct tt_selection, tt_selection_close)

/* Moves to the next selected sample; false at the end. */
bool tt_selection_next(const struct tt_selection *selection, struct tt_sample_decoder *decoder);

static inline bool tt_sample_waited(const struct tt_selection *selection,
				    const struct tt_sample_entry *sample)
{
	return selection->coverage.wall_clock && sample->cpu == TT_NONE;
}

/* Cheap enough to call for every item of a long loop. */
static inline void tt_selection_progress(const struct tt_selection *selection, const char *task,
					 uint64_t done, uint64_t total)
{
	if (TT_UNLIKELY(done % 65536 == 0) && selection->progress)
		selection->progress(selection->progress_context, task, done, total);
}

/* Zeroed memory for an array with an item per stack, to be freed; NULL when there is none. */
void *tt_stack_array(size_t count, size_t item_size);
/* Such an array, with 1 for each stack that has weight in or under it. */
uint32_t *tt_stacks_in_use(const struct tt_profile *profile, const uint64_t *weights);
