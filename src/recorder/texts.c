#include "recorder/texts.h"

/* What a text costs beside its bytes, in the tables that find it. */
enum {
	TEXT_OVERHEAD = 48
};

struct tt_error *tt_texts_intern(struct tt_texts *texts, struct tt_profile *profile,
				 const char *text, tt_string *string)
{
	size_t length = strlen(text);
	uint64_t hash = tt_hash_bytes(text, length);
	*string = tt_map_get(&texts->strings, hash);
	if (*string != TT_NONE && strcmp(tt_profile_text(profile, *string), text) == 0)
		return NULL;
	*string = TT_NONE;
	if (texts->size >= TT_TEXT_LIMIT)
		return NULL;
	texts->size += length + TEXT_OVERHEAD;
	*string = tt_profile_string(profile, text);
	TT_TRY_ALLOC(*string != TT_NONE && tt_map_put(&texts->strings, hash, *string));
	return NULL;
}
