#include "base/map.h"

#include <errno.h>
#include <string.h>

#include "base/pages.h"
#include "base/shortage.h"

uint64_t tt_hash_bytes(const void *bytes, size_t length)
{
	const char *at = bytes;
	uint64_t hash = length;
	uint64_t word;
	for (; length >= sizeof(word); at += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = tt_hash_u64(hash ^ word);
	}
	word = 0;
	if (length)
		memcpy(&word, at, length);
	return tt_hash_u64(hash ^ word);
}

/* Look-ups go all over a table, so a large one is made of whole huge pages. */
static struct tt_map_slot *allocate_slots(size_t count)
{
	size_t size;
	if (__builtin_mul_overflow(count, sizeof(struct tt_map_slot), &size))
		return NULL;
	if (size < TT_HUGE_PAGE)
		return malloc(size);
	size += -size % TT_HUGE_PAGE;
	void *slots = aligned_alloc(TT_HUGE_PAGE, size);
	if (slots)
		tt_prefer_huge_pages(slots, size);
	return slots;
}

bool tt_map_reserve(struct tt_map *map, size_t count)
{
	size_t mask = TT_MAX(map->mask, 15);
	while (count > mask - mask / 4)
		mask = mask * 2 + 1;
	if (mask == map->mask)
		return true;
	struct tt_map grown = {allocate_slots(mask + 1), mask, 0};
	if (!grown.slots) {
		tt_shortage_note(ENOMEM);
		return false;
	}
	tt_map_clear(&grown);
	for (size_t i = 0; map->slots && i <= map->mask; i++)
		if (map->slots[i].value != TT_NONE)
			*tt_map_probe(&grown, map->slots[i].key) = map->slots[i];
	grown.count = map->count;
	free(map->slots);
	*map = grown;
	return true;
}

bool tt_map_put(struct tt_map *map, uint64_t key, uint32_t value)
{
	if (tt_map_intern(map, key, value) == TT_NONE)
		return false;
	tt_map_probe(map, key)->value = value;
	return true;
}

void tt_map_remove(struct tt_map *map, uint64_t key)
{
	if (tt_map_get(map, key) == TT_NONE)
		return;
	/* Later keys of the run move back into the hole, so that no tombstones build up. */
	size_t hole = (size_t)(tt_map_probe(map, key) - map->slots);
	for (size_t at = (hole + 1) & map->mask; map->slots[at].value != TT_NONE;
	     at = (at + 1) & map->mask) {
		size_t home = tt_hash_u64(map->slots[at].key);
		if (((at - home) & map->mask) >= ((at - hole) & map->mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = TT_NONE;
	map->count--;
}

void tt_map_clear(struct tt_map *map)
{
	if (map->slots)
		memset(map->slots, 0xff, (map->mask + 1) * sizeof(*map->slots));
	map->count = 0;
}

void tt_map_free(struct tt_map *map)
{
	free(map->slots);
	*map = (struct tt_map){0};
}
