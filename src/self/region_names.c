#include "self/region_names.h"

uint32_t tt_region_names_intern(struct tt_region_names *names, const char *name)
{
	size_t length = tt_region_name_length(name);
	if (!length)
		return TT_NONE;
	uint64_t key = tt_hash_bytes(name, length);
	for (uint32_t known; (known = tt_map_get(&names->by_hash, key)) != TT_NONE; key++)
		if (strcmp(names->texts.items[known], name) == 0)
			return known;
	uint32_t fresh = (uint32_t)names->texts.count;
	if (fresh == TT_REGION_ACCOUNTS_MAX || !tt_vector_reserve(&names->texts, fresh + 1))
		return TT_NONE;
	const char *copy = tt_arena_text(&names->arena, name, length);
	if (!copy || !tt_map_put(&names->by_hash, key, fresh))
		return TT_NONE;
	names->texts.items[names->texts.count++] = copy;
	return fresh;
}

void tt_region_names_free(struct tt_region_names *names)
{
	tt_vector_free(&names->texts);
	tt_map_free(&names->by_hash);
	tt_arena_free(&names->arena);
}
