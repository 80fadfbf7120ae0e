/* Weighing samples by a number that is attached to them. */
#pragma once

#include "analysis/keys.h"

/* Gives the key's name in the profile. Fails if the event's samples have no such numbers. */
struct tt_error *tt_sum_find(const struct tt_profile *profile, uint32_t event, const char *name,
			     tt_string *key);
/* The sum of the sample's numbers under that name, but for the negative ones. */
uint64_t tt_sum_of(const struct tt_sample_decoder *decoder, tt_string key);
