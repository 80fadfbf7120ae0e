/* Huge pages for large tables, whose cost is otherwise page faults and TLB misses. */
#pragma once

#include <sys/mman.h>

#include "base/util.h"

static inline void tt_prefer_huge_pages(void *block, size_t size)
{
	if (size < 2 * TT_MIB)
		return;
	/* Advising whole pages keeps the allocator's mapping in one piece, which realloc needs. */
	size_t before = (uintptr_t)block % (size_t)getpagesize();
	madvise((char *)block - before, before + size, MADV_HUGEPAGE);
}
