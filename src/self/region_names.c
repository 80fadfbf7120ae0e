#include "self/region_names.h"

#include <link.h>
#include <sys/auxv.h>

/* Libraries do not count, because one may have been unloaded and another put in its place. */
bool tt_region_name_is_constant(const char *name)
{
	const ElfW(Phdr) *first = (const void *)getauxval(AT_PHDR);
	uintptr_t address = (uintptr_t)name;
	for (size_t i = 0, count = getauxval(AT_PHNUM); i < count; i++) {
		const ElfW(Phdr) *segment = first + i;
		if (segment->p_type == PT_PHDR) /* It comes before those that are loaded. */
			address -= (uintptr_t)first - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return !(segment->p_flags & PF_W);
	}
	return false;
}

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
