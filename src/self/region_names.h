/* Numbers the names of regions by their text. All zeros is an empty table. */
#pragma once

#include <ticktally/regions.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

struct tt_region_names {
	TT_VECTOR(const char *) texts;
	struct tt_map by_hash;
	struct tt_arena arena;
};

/* 0 for a name that is not allowed. */
static inline size_t tt_region_name_length(const char *name)
{
	size_t length = name ? strnlen(name, TT_REGION_NAME_MAX + 1) : 0;
	return length > TT_REGION_NAME_MAX ? 0 : length;
}

/* Whether it lies in the executable's read-only memory, as a literal does. It is not read. */
bool tt_region_name_is_constant(const char *name);

/* TT_NONE if the name is not allowed, or there is no room for it. */
uint32_t tt_region_names_intern(struct tt_region_names *names, const char *name);
void tt_region_names_free(struct tt_region_names *names);
