/* Advice to the kernel about large allocations. */
#pragma once

#include <sys/mman.h>

#include "base/util.h"

/* For memory that is about to be filled: faulting it in by small pages costs as much as that. */
static inline void tt_prefer_huge_pages(void *start, size_t size)
{
	if (size < 4 * TT_MIB)
		return;
	/* From the first page's start, or the mapping splits and realloc has to copy it. */
	size_t lead = (uintptr_t)start % (size_t)getpagesize();
	(void)madvise((char *)start - lead, lead + size, MADV_HUGEPAGE);
}
