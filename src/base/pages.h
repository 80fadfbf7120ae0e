/* Advice to the kernel about pages. */
#pragma once

#include <sys/mman.h>

#include "base/util.h"

#define TT_HUGE_PAGE (2 * TT_MIB)

/* Only within a mapped file that is not written to, whose pages come back when they are read. */
static inline void tt_drop_file_pages(const void *start, size_t size)
{
	size_t before = (uintptr_t)start % (size_t)getpagesize();
	madvise((char *)start - before, before + size, MADV_DONTNEED);
}

/* For large tables, whose cost is otherwise page faults and TLB misses. */
static inline void tt_prefer_huge_pages(void *block, size_t size)
{
	if (size < TT_HUGE_PAGE)
		return;
	/* Advising whole pages keeps the allocator's mapping in one piece, which realloc needs. */
	size_t before = (uintptr_t)block % (size_t)getpagesize();
	madvise((char *)block - before, before + size, MADV_HUGEPAGE);
}
