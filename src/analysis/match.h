/* Which groups a user's pattern means; see struct tt_condition. */
#pragma once

#include "analysis/keys.h"

/* How well a pattern fits; greater is closer. */
enum tt_closeness {
	TT_MATCH_NONE,
	TT_MATCH_PART,
	TT_MATCH_BARE_NAME,
	TT_MATCH_ANY_CASE,
	TT_MATCH_EXACT,
};

/* A copy without surrounding spaces, to be freed; NULL when memory runs out. */
char *tt_pattern_trim(const char *pattern);
/* In any letter case. */
bool tt_has_prefix(const char *text, const char *prefix);
enum tt_closeness tt_match_name(const char *pattern, const char *name);
/* Sets `chosen` for the groups that fit best, and leaves the others as they are. */
struct tt_error *tt_match_groups(const struct tt_profile *profile, const struct tt_group_key *key,
				 const char *pattern, bool *chosen);
