/* Keys for the values attached to samples: "region", and "label:KEY". A value's string is its
 * group. */
#pragma once

#include "analysis/keys.h"

#define TT_REGION_KEY "region"
#define TT_LABEL_PREFIX "label:"

bool tt_is_attached_key(const char *name);
/* Fails, naming what there is, if no sample has such a value. */
struct tt_error *tt_attached_key_find(const struct tt_profile *profile, const char *name,
				      struct tt_group_key *key);
/* Which groups some sample is in, to be freed; NULL when memory runs out. */
bool *tt_groups_in_use(const struct tt_profile *profile, const struct tt_group_key *key);
