/* The calling thread's software events. The lock word of an event's page changes whenever the
 * thread is switched in. While it stands still there has been no switch and no migration, and
 * the thread's time has advanced with the clock. */
#pragma once

#include "arch/counter.h"
#include "base/clock.h"
#include "count/backend.h"
#include "count/page.h"

struct tt_own_thread {
	struct tt_feed feed;
	tt_page *page; /* NULL where perf events are refused. */
	uint32_t lock; /* The page's, before `tally` was fetched. */
	/* From the processor's cycles to nanoseconds; 0 if the kernel does not vouch for that. */
	uint32_t multiplier, shift;
	uint64_t fetched_at, fetched_time;
	struct tt_tally tally;
	int fd;
};

static inline uint64_t tt_own_thread_stamp(const struct tt_own_thread *thread)
{
	return thread->multiplier ? tt_arch_cycles() : tt_now();
}

/* Brings all of the tally but its faults up to date, unless the thread has been switched out.
 * Only for the thread itself, and only with a page. */
static inline bool tt_own_thread_advance(struct tt_own_thread *thread)
{
	if (!(thread->feed.quantities & TT_CLOCKS))
		return thread->page->lock == thread->lock;
	uint64_t elapsed = tt_own_thread_stamp(thread) - thread->fetched_at;
	if (TT_UNLIKELY(thread->page->lock != thread->lock || (int64_t)elapsed < 0))
		return false;
	if (thread->multiplier)
		elapsed = tt_cycles_to_time(elapsed, thread->multiplier, thread->shift);
	thread->tally.time = TT_MAX(thread->tally.time, thread->fetched_time + elapsed);
	return true;
}
