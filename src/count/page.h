/* An event's mapped page, which the kernel rewrites whenever the event is scheduled in. */
#pragma once

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "count/reading.h"

typedef const volatile struct perf_event_mmap_page tt_page;

/* NULL if it cannot be had. */
static inline tt_page *tt_page_map(int fd)
{
	void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	return page == MAP_FAILED ? NULL : page;
}

static inline void tt_page_unmap(tt_page *page)
{
	if (page)
		munmap((void *)page, (size_t)getpagesize());
}

static inline uint64_t tt_cycles_to_time(uint64_t cycles, uint32_t multiplier, uint32_t shift)
{
	return (uint64_t)((__uint128_t)cycles * multiplier >> (shift & 63));
}

static inline uint64_t tt_page_age(tt_page *page, uint64_t cycles)
{
	if (page->cap_user_time_short)
		cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
	return page->time_offset + tt_cycles_to_time(cycles, page->time_mult, page->time_shift);
}

/* Reads an event of the calling thread from its register. False when only the kernel can tell.
 * The times may be stale while they are equal, which leaves their ratio right. */
__attribute__((always_inline)) static inline bool tt_page_read(tt_page *page,
							       uint64_t (*counter)(uint32_t),
							       uint64_t (*cycles)(void),
							       struct tt_reading *reading)
{
	uint32_t lock;
	do {
		lock = page->lock;
		uint32_t index = page->index;
		if (!index || !page->cap_user_rdpmc)
			return false;
		reading->enabled = page->time_enabled;
		reading->running = page->time_running;
		if (reading->enabled != reading->running) {
			if (!page->cap_user_time)
				return false;
			uint64_t age = tt_page_age(page, cycles());
			reading->enabled += age;
			reading->running += age;
		}
		int unused = (64 - page->pmc_width) & 63;
		reading->raw = (uint64_t)page->offset +
			       (uint64_t)((int64_t)(counter(index) << unused) >> unused);
	} while (page->lock != lock);
	return true;
}
