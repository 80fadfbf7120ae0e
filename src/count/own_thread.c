#include "count/own_thread.h"

#include <errno.h>

/* The page's lock word is even whenever its own thread can look at it. */
enum {
	NEVER_FETCHED = 1
};

static void watch_switches(struct tt_own_thread *thread)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .config = PERF_COUNT_SW_TASK_CLOCK,
				       .exclude_kernel = 1,
				       .exclude_hv = 1};
	thread->fd = tt_perf_open(&attr, 0, -1, -1);
	if (thread->fd >= 0)
		thread->page = tt_page_map(thread->fd);
}

/* The kernel's name for the time that a thread of this process has run. */
static clockid_t thread_clock(pid_t tid)
{
	return (clockid_t)(~(unsigned)tid << 3 | 6);
}

static bool fetch_time(struct tt_own_thread *thread)
{
	uint64_t time;
	if (thread->fd < 0)
		time = tt_clock_read(thread_clock(thread->feed.target->id));
	else if (read(thread->fd, &time, sizeof(time)) != sizeof(time))
		return false;
	thread->fetched_time = thread->tally.time = TT_MAX(thread->tally.time, time);
	return time || thread->fd >= 0;
}

static void fetch_usage(struct tt_own_thread *thread)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	tt_tally_set_events(&thread->tally, &usage);
}

static bool fetch(struct tt_own_thread *thread)
{
	unsigned wanted = thread->feed.quantities;
	tt_page *page = thread->page;
	uint32_t lock = page ? page->lock : NEVER_FETCHED;
	thread->lock = NEVER_FETCHED;
	if (wanted & TT_MIGRATIONS) {
		struct tt_tally moved = {0};
		if (!tt_thread_tally(thread->feed.target->id, TT_MIGRATIONS, &moved))
			return false;
		thread->tally.migrations = moved.migrations;
	}
	if (wanted & (TT_SWITCHES | TT_FAULTS))
		fetch_usage(thread);
	if (wanted & TT_CLOCKS && !fetch_time(thread))
		return false;
	if (page) {
		thread->multiplier =
			TT_ARCH_READS_COUNTERS && page->cap_user_time ? page->time_mult : 0;
		thread->shift = page->time_shift;
		thread->fetched_at = tt_own_thread_stamp(thread);
	}
	thread->lock = lock;
	return true;
}

static struct tt_error *own_thread_open(struct tt_feed *feed)
{
	struct tt_own_thread *thread = (struct tt_own_thread *)feed;
	thread->fd = -1;
	thread->lock = NEVER_FETCHED;
	/* The getrusage that faults need brings the switches along. */
	unsigned for_free = feed->quantities & TT_FAULTS ? TT_FAULTS | TT_SWITCHES : 0;
	if (feed->quantities & ~for_free)
		watch_switches(thread);
	/* /proc is slow, so the fetch that tries it also serves the first read. */
	if (feed->quantities & TT_MIGRATIONS && !fetch(thread)) {
		tt_feed_fail(feed, TT_MIGRATIONS,
			     tt_errorf(TT_ERR_UNSUPPORTED, "/proc does not tell of migrations"));
		feed->quantities &= ~(unsigned)TT_MIGRATIONS;
	}
	return NULL;
}

__attribute__((noinline)) static bool fetch_from_outside(struct tt_own_thread *thread)
{
	unsigned wanted = thread->feed.quantities;
	struct tt_tally now = {0};
	thread->lock = NEVER_FETCHED;
	if (!tt_thread_tally(thread->feed.target->id, wanted & ~(unsigned)TT_CLOCKS, &now))
		return false;
	tt_tally_raise(&thread->tally, &now, &(struct tt_tally){0});
	return !(wanted & TT_CLOCKS) || fetch_time(thread);
}

static struct tt_error *explain_unreadable(pid_t tid)
{
	int number = errno;
	if (tt_clock_read(thread_clock(tid)) && number != ENOENT && number != ESRCH)
		return tt_error_system(number, "cannot read the counts of thread %d", tid);
	return tt_error_remedied(
		tt_errorf(TT_ERR_UNSUPPORTED, "thread %d has ended, and its counts went with it",
			  tid),
		"disable the set before its thread ends; it can then be read at any time");
}

static struct tt_error *own_thread_read(struct tt_feed *feed, bool exact_times)
{
	(void)exact_times;
	struct tt_own_thread *thread = (struct tt_own_thread *)feed;
	if (TT_UNLIKELY(feed->target->opener.token != tt_caller_token)) {
		if (!fetch_from_outside(thread))
			return explain_unreadable(feed->target->id);
	} else if (thread->page && tt_own_thread_advance(thread)) {
		if (feed->quantities & TT_FAULTS)
			fetch_usage(thread);
	} else if (!fetch(thread)) {
		return explain_unreadable(feed->target->id);
	}
	tt_feed_publish(feed, &thread->tally);
	return NULL;
}

static void own_thread_close(struct tt_feed *feed)
{
	struct tt_own_thread *thread = (struct tt_own_thread *)feed;
	/* A fork does not copy the mapping, so its address may be another's by now. */
	if (!tt_caller_forked(feed->target->opener))
		tt_page_unmap(thread->page);
	tt_closep(&thread->fd);
}

const struct tt_backend tt_backend_own_thread = {
	.size = sizeof(struct tt_own_thread),
	.open = own_thread_open,
	.read = own_thread_read,
	.close = own_thread_close,
};
