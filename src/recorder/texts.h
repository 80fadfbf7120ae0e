/* Texts that a profiled program chooses, kept within a limit so that it cannot fill our memory. */
#pragma once

#include "profile/profile.h"

#define TT_TEXT_LIMIT (64 * TT_MIB)

/* All zeros is an empty one. Only `strings` needs freeing. */
struct tt_texts {
	struct tt_map strings; /* By the hash of their text. */
	size_t size;
};

/* `*string` becomes TT_NONE for a new text past the limit. */
struct tt_error *tt_texts_intern(struct tt_texts *texts, struct tt_profile *profile,
				 const char *text, tt_string *string);
