/* Keys for the values attached to samples, such as "mapping", "region" and "label:KEY". */
#pragma once

#include "analysis/keys.h"

#define TT_REGION_KEY "region"
#define TT_LABEL_PREFIX "label:"
/* Picks an attached value even where a key that all samples have is named the same. */
#define TT_FIELD_PREFIX "field:"

/* Fails, naming what there is, if no sample has such a value. */
struct tt_error *tt_attached_key_find(const struct tt_profile *profile, const char *name,
				      struct tt_group_key *key);
/* What the program called its label; NULL if the key's name is not a label's. */
const char *tt_label_of_key(const char *key_name);
/* Whether it is a label or the region. */
bool tt_key_is_from_program(const struct tt_profile *profile, const struct tt_key *key);
