/* A hash map from 64-bit keys to 32-bit values, which are usually indexes into a vector.
 * All zeros is an empty map. */
#pragma once

#include "base/util.h"

/* Not a value: marks an empty slot and a failed search. */
#define TT_NONE UINT32_MAX

struct tt_map_slot {
	uint64_t key;
	uint32_t value;
} __attribute__((packed, aligned(4)));

struct tt_map {
	struct tt_map_slot *slots;
	size_t mask;
	size_t count;
};

static inline uint64_t tt_hash_u64(uint64_t key)
{
	__uint128_t product = (__uint128_t)(key ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t tt_hash_bytes(const void *bytes, size_t length);

static inline uint64_t tt_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* The slot that holds `key`, or the empty one where it would go. */
static inline struct tt_map_slot *tt_map_probe(const struct tt_map *map, uint64_t key)
{
	size_t at = tt_hash_u64(key) & map->mask;
	while (map->slots[at].value != TT_NONE && map->slots[at].key != key)
		at = (at + 1) & map->mask;
	return &map->slots[at];
}

static inline uint32_t tt_map_get(const struct tt_map *map, uint64_t key)
{
	return map->slots ? tt_map_probe(map, key)->value : TT_NONE;
}

/* Starts to fetch what a look-up of `key` will read. */
__attribute__((always_inline)) static inline void tt_map_prefetch(const struct tt_map *map,
								  uint64_t key)
{
	size_t at = tt_hash_u64(key) & map->mask;
	__builtin_prefetch((const void *)((uintptr_t)map->slots + at * sizeof(*map->slots)));
}

/* Makes room for `count` keys in all. */
TT_MUST_CHECK bool tt_map_reserve(struct tt_map *map, size_t count);

/* The value of `key`, which becomes `fresh` if it had none. TT_NONE when memory runs out. */
static inline uint32_t tt_map_intern(struct tt_map *map, uint64_t key, uint32_t fresh)
{
	if (TT_UNLIKELY(map->count >= map->mask - map->mask / 4) &&
	    !tt_map_reserve(map, map->count + 1))
		return TT_NONE;
	struct tt_map_slot *slot = tt_map_probe(map, key);
	if (slot->value == TT_NONE) {
		*slot = (struct tt_map_slot){key, fresh};
		map->count++;
	}
	return slot->value;
}

TT_MUST_CHECK bool tt_map_put(struct tt_map *map, uint64_t key, uint32_t value);
void tt_map_remove(struct tt_map *map, uint64_t key);
/* Empties the map and keeps its memory. */
void tt_map_clear(struct tt_map *map);
void tt_map_free(struct tt_map *map);
