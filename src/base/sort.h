/* Sorting by a number, for arrays that are too large for qsort's calls. */
#pragma once

#include "base/util.h"

/* Each item starts with its uint64_t key. */
void tt_sort_by_key(void *items, size_t count, size_t item_size);
