/* Takes items of one named profile into another, each when it is first asked for. */
#pragma once

#include "profile/profile.h"

/* The profile that takes, with what it needs to know its items again. Start with `profile` alone.
 */
struct tt_adopter {
	struct tt_profile *profile;
	struct tt_map modules, frames, keys, tasks;
};

/* For each item of `from`: its index in the adopter's profile plus 1, or 0 until it is taken. */
struct tt_adoption {
	struct tt_adopter *adopter;
	const struct tt_profile *from;
	uint32_t earlier_processes, earlier_threads; /* How many the inputs before it brought. */
	uint32_t *strings, *modules, *functions, *frames, *stacks, *processes, *threads, *keys;
	TT_VECTOR(uint32_t) ancestors;
};

/* Leaves the profile. */
void tt_adopter_free(struct tt_adopter *adopter);

TT_MUST_CHECK bool tt_adoption_start(struct tt_adoption *adoption, struct tt_adopter *adopter,
				     const struct tt_profile *from);
void tt_adoption_free(struct tt_adoption *adoption);

/* Each gives the item's new index, or TT_NONE when memory runs out. */
tt_string tt_adopt_string(struct tt_adoption *adoption, tt_string string);
uint32_t tt_adopt_stack(struct tt_adoption *adoption, uint32_t stack);
uint32_t tt_adopt_process(struct tt_adoption *adoption, uint32_t index);
uint32_t tt_adopt_thread(struct tt_adoption *adoption, uint32_t thread);
uint32_t tt_adopt_key(struct tt_adoption *adoption, uint32_t key);
