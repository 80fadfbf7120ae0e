/* Overflow callbacks by signal: counting and control. See also overflow_manners_test.c. */
#include "overflow_cases.h"

#include <sched.h>
#include <sys/personality.h>

#include "base/clock.h"
#include "kernel/perf.h"

CASE(each_period_calls_back_and_the_total_has_the_remainder)
{
	static struct tally tally;
	struct tt_overflow *overflow = open_faults(10, note, &tally);
	fault(30);
	require(!tally.calls && !stats_of(overflow).total);
	require_ok(tt_overflow_enable(overflow));
	fault(1003);
	require_ok(tt_overflow_disable(overflow));
	fault(30);
	struct tt_overflow_stats stats = stats_of(overflow);
	require(stats.total >= 1003 && stats.total <= 1003 + STRAY_FAULTS);
	require(stats.callbacks == stats.total / 10 && stats.callbacks == tally.calls);
	require(!stats.spurious && !stats.coalesced && tally.last.period == 10);
	require(tally.last.overflow == overflow && tally.last.address - (uintptr_t)fault < 1024);
}

static void check_count_and_lengthen(const struct tt_overflow_info *info, void *context)
{
	uint64_t *expected = context, count;
	require_ok(tt_overflow_count(info->overflow, &count));
	*expected += info->period;
	/* Only the first callback meets pages that are new to the process. */
	if (info->period <= 21)
		*expected = count;
	require(count == *expected);
	require_ok(tt_overflow_set_period(info->overflow, info->period + 1));
}

CASE(a_period_set_in_the_callback_holds_at_once)
{
	static uint64_t expected;
	struct tt_overflow *overflow = open_faults(20, check_count_and_lengthen, &expected);
	require_ok(tt_overflow_enable(overflow));
	fault((20 + 59) * 40 / 2);
	require(stats_of(overflow).callbacks == 40);
}

CASE(a_period_set_outside_counts_from_then)
{
	static struct tally tally;
	struct tt_overflow *overflow = start_faults(1000000, note, &tally);
	fault(500);
	require_ok(tt_overflow_set_period(overflow, 200));
	fault(200 - STRAY_FAULTS);
	require(tally.calls == 0);
	fault(400 + STRAY_FAULTS);
	require(tally.calls == 3);
	require_ok(tt_overflow_disable(overflow));
	require_ok(tt_overflow_set_period(overflow, 1));
	fault(10);
	require(tally.calls == 3);
}

static void freeze(const struct tt_overflow_info *info, void *context)
{
	note(info, context);
	require_ok(tt_overflow_freeze(info->overflow));
}

CASE(freezing_outlasts_the_callback_and_other_controls)
{
	static struct tally tally;
	struct tt_overflow *overflow = start_faults(50, freeze, &tally);
	fault(200);
	uint64_t total = stats_of(overflow).total;
	require_ok(tt_overflow_disable(overflow));
	require_ok(tt_overflow_enable(overflow));
	require_ok(tt_overflow_set_period(overflow, 60));
	fault(200);
	require(tally.calls == 1 && stats_of(overflow).total == total);
	require_ok(tt_overflow_unfreeze(overflow));
	fault(200);
	require(tally.calls == 2);
}

CASE(simultaneous_overflows_starve_no_event)
{
	static struct tally tallies[4];
	struct tt_overflow *overflows[TT_COUNT(tallies)];
	for (size_t i = 0; i < TT_COUNT(tallies); i++)
		overflows[i] = start_faults(1 + i / 2, note, &tallies[i]);
	fault(1000);
	for (size_t i = 0; i < TT_COUNT(tallies); i++) {
		require_ok(tt_overflow_freeze(overflows[i]));
		struct tt_overflow_stats stats = stats_of(overflows[i]);
		require(tallies[i].calls >= 1000 / (1 + i / 2));
		require(stats.callbacks + stats.coalesced == stats.total / (1 + i / 2));
	}
}

CASE(overflows_while_blocked_are_coalesced)
{
	/* The second is more than the ring holds. */
	for (size_t overflows = 10; overflows <= 10000; overflows *= 1000) {
		struct tally tally = {0};
		struct tt_overflow *overflow = open_faults(2, note, &tally);
		mask_carrier(SIG_BLOCK);
		require_ok(tt_overflow_enable(overflow));
		fault(2 * overflows);
		require_ok(tt_overflow_freeze(overflow));
		mask_carrier(SIG_UNBLOCK);
		struct tt_overflow_stats stats = stats_of(overflow);
		require(tally.calls == 1 && tally.last.coalesced >= overflows - 1);
		require(stats.coalesced == tally.last.coalesced);
		require(stats.coalesced + 1 == stats.total / 2);
		tt_overflow_close(overflow);
	}
}

CASE(clocks_call_back)
{
	static const char *const clocks[] = {"task-clock", "cpu-clock"};
	for (size_t i = 0; i < TT_COUNT(clocks); i++) {
		struct tally tally = {0};
		struct tt_overflow *overflow = open_event(clocks[i], TT_SECOND * 100, note, &tally);
		require_ok(tt_overflow_enable(overflow));
		require_ok(tt_overflow_set_period(overflow, TT_MILLISECOND));
		while (tally.calls < 10) {
		}
		require(stats_of(overflow).total >= 9 * TT_MILLISECOND);
		tt_overflow_close(overflow);
	}
}

/* A fault that the kernel abandons for a pending signal is counted again when it is retried. */
CASE(period_one_gets_past_faults_on_files)
{
	static struct tally tally;
	size_t page = (size_t)getpagesize(), size = 64 * page;
	int fd = fileno(tmpfile());
	require(!ftruncate(fd, (off_t)size));
	volatile char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	require(pages != MAP_FAILED);
	start_faults(1, note, &tally);
	for (size_t offset = 0; offset < size; offset += page)
		pages[offset] = 1;
	require(tally.calls >= 1);
}

static void *yield_and_fault(void *unused)
{
	struct tally tally = {0};
	struct tt_overflow *overflow = start_faults(5, note, &tally);
	for (int i = 0; i < 300; i++) {
		fault(7);
		sched_yield();
	}
	require_ok(tt_overflow_freeze(overflow));
	struct tt_overflow_stats stats = stats_of(overflow);
	require(tally.calls >= 300 * 7 / 5 && tally.calls == stats.total / 5);
	require(tally.thread == gettid() && !stats.coalesced);
	tt_overflow_close(overflow);
	return unused;
}

CASE(four_yielding_threads_each_get_all_their_own_callbacks)
{
	pthread_t threads[4];
	for (size_t i = 0; i < TT_COUNT(threads); i++)
		require(!pthread_create(&threads[i], NULL, yield_and_fault, NULL));
	for (size_t i = 0; i < TT_COUNT(threads); i++)
		require(!pthread_join(threads[i], NULL));
}

static void require_refusal(struct tt_error *error, const char *words)
{
	require(error && strstr(tt_error_cause(error), words) && *tt_error_remedy(error));
	tt_error_free(error);
}

static struct tt_error *try_open(const char *event, uint64_t period, struct tt_overflow_opts opts)
{
	struct tt_overflow *overflow = NULL;
	opts.size = sizeof(opts);
	struct tt_error *error = tt_overflow_open(event, period, note, NULL, &opts, &overflow);
	require(!error != !overflow);
	return error;
}

CASE(what_cannot_work_is_refused)
{
	struct tt_overflow_opts opts = {.delivery = delivery};
	require_refusal(try_open("context-switches:u", 1, opts), "never overflow");
	require_refusal(try_open("voluntary-switches", 1, opts), "cannot interrupt");
	require_refusal(try_open("dummy", 1, opts), "cannot interrupt");
	require_refusal(try_open("page-faults,task-clock", 1, opts), "one event");
	require_refusal(try_open("page-faults", 0, opts), "no period");
	require_refusal(try_open("page-faults", UINT64_MAX, opts), "no period");
	require_refusal(try_open("task-clock", 9999, opts), "every 9999 ns");
	require_refusal(try_open(NULL, 1, opts), "NULL");
	require_refusal(try_open("faults", 1, (struct tt_overflow_opts){.delivery = 9}),
			"delivery");
	require_refusal(try_open("faults", 1, (struct tt_overflow_opts){.flags = 2}), "flags");
	opts = (struct tt_overflow_opts){.delivery = TT_DELIVERY_SIGNAL, .signal = SIGSEGV};
	require_refusal(try_open("faults", 1, opts), "cannot carry");

	struct tt_overflow *overflow = open_faults(5, note, NULL);
	struct tt_overflow_invitation invitation = {0};
	require_refusal(tt_overflow_set_period(overflow, 0), "no period");
	require_refusal(tt_overflow_invite(overflow, &invitation), "no event from a parent");
	require_refusal(tt_overflow_open_invited(&invitation, &overflow), "no invitation");
	opts = (struct tt_overflow_opts){.delivery = delivery, .flags = TT_OVERFLOW_FROM_PARENT};
	require_refusal(try_open("faults", 1, opts), "cannot share");
}

CASE(context_switches_call_back_or_are_refused)
{
	static struct tally tally;
	struct tt_overflow *overflow;
	struct tt_error *error =
		tt_overflow_open("context-switches", 5, note, &tally, NULL, &overflow);
	if (tt_perf_paranoid_level() > 1 && geteuid()) {
		require_refusal(error, "perf_event_paranoid");
		return;
	}
	if (error && tt_error_kind(error) == TT_ERR_REFUSED) /* Root in a container. */
		_exit(SKIPPED);
	require_ok(error);
	require(tt_overflow_delivery(overflow) == TT_DELIVERY_SIGNAL);
	require_ok(tt_overflow_enable(overflow));
	while (tally.calls < 5)
		usleep(1000);
}

CASE(an_old_kernel_gets_the_directed_signal)
{
	if (personality(UNAME26) < 0)
		_exit(SKIPPED);
	static struct tally tally;
	struct tt_overflow *overflow;
	struct tt_overflow_opts opts = {sizeof(opts), .signal = SIGRTMIN + 2};
	require_ok(tt_overflow_open("page-faults", 5, note, &tally, &opts, &overflow));
	require(tt_overflow_delivery(overflow) == TT_DELIVERY_SIGNAL);
	require_ok(tt_overflow_enable(overflow));
	fault(50);
	require(tally.calls >= 10);
	require_refusal(try_open("faults", 1, (struct tt_overflow_opts){0, TT_DELIVERY_SIGTRAP}),
			"5.13");
}

CASE(a_signal_with_no_new_overflow_is_spurious)
{
	static struct tally tally;
	struct tt_overflow *overflow;
	struct tt_overflow_opts opts = {sizeof(opts), TT_DELIVERY_SIGNAL, SIGRTMIN};
	require_ok(tt_overflow_open("page-faults", 100, note, &tally, &opts, &overflow));
	mask_signal(SIG_BLOCK, SIGRTMIN);
	require_ok(tt_overflow_enable(overflow));
	fault(300);
	mask_signal(SIG_UNBLOCK,
		    SIGRTMIN); /* Real-time signals queue, and the first does it all. */
	struct tt_overflow_stats stats = stats_of(overflow);
	require(stats.callbacks == 1 && stats.coalesced == 2 && stats.spurious == 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RUN(each_period_calls_back_and_the_total_has_the_remainder),
		RUN(a_period_set_in_the_callback_holds_at_once),
		RUN(a_period_set_outside_counts_from_then),
		RUN(freezing_outlasts_the_callback_and_other_controls),
		RUN(simultaneous_overflows_starve_no_event),
		RUN(overflows_while_blocked_are_coalesced),
		RUN(clocks_call_back),
		RUN(period_one_gets_past_faults_on_files),
		RUN(four_yielding_threads_each_get_all_their_own_callbacks),
		RUN(what_cannot_work_is_refused),
		RUN(context_switches_call_back_or_are_refused),
		RUN(an_old_kernel_gets_the_directed_signal),
		RUN(a_signal_with_no_new_overflow_is_spurious),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
