/* A group for each different value that samples have under one name. */
#pragma once

#include "analysis/keys.h"

/* Makes the groups of a key whose `attached` is set. False when memory runs out. */
TT_MUST_CHECK bool tt_value_groups_build(const struct tt_profile *profile,
					 struct tt_group_key *key);
void tt_value_groups_free(struct tt_value_groups *groups);
size_t tt_value_groups_count(const struct tt_value_groups *groups);
bool tt_value_groups_describe(const struct tt_value_groups *groups, uint32_t group,
			      struct tt_arena *text, struct tt_row *row);

/* The group of the samples that have no such value. */
#define TT_NO_VALUE 0
/* Takes the sample's values up to the next that is the key's; TT_NO_VALUE when there is none. */
uint32_t tt_value_groups_next(const struct tt_value_groups *groups,
			      struct tt_sample_decoder *values);
/* The group of the sample's first value, or else of a later one that the key's filter wants. */
uint32_t tt_value_group_of(const struct tt_group_key *key, const struct tt_sample_decoder *decoder);
/* Whether the pattern is the number that a group has, in decimal or hexadecimal. */
bool tt_value_group_equals(const struct tt_value_groups *groups, uint32_t group,
			   const char *pattern);
bool tt_value_group_is_number(const struct tt_value_groups *groups, uint32_t group);
