/* Periods, totals and freezing with Event-Based Branches. docs/ebb.md lists the scenarios. */
#include "ebb.h"

#if TT_ARCH_HAS_EBB

/* QEMU counts the kernel's work too, and notices an overflow in it late. */
static void assert_total(const struct watch *watch, uint64_t period)
{
	struct tt_overflow_stats stats = stats_of(watch->overflow);
	assert_int_equal(stats.callbacks, watch->calls);
	assert_in_range(stats.total, stats.callbacks * period,
			(stats.callbacks + 1) * (period + period / 10));
}

static void freeze(struct watch *watch)
{
	tt_error_free(tt_overflow_freeze(watch->overflow));
}

static void freeze_at_ten(struct watch *watch)
{
	if (watch->calls == 10)
		freeze(watch);
}

static void assert_stands_still(const struct watch *watch)
{
	struct tt_overflow_stats before = stats_of(watch->overflow);
	spin(5 * PERIOD);
	assert_int_equal(stats_of(watch->overflow).total, before.total);
	assert_int_equal(watch->calls, before.callbacks);
}

TEST(cycles)
{
	const uint64_t period = 10 * PERIOD;
	struct watch *watch = start("cycles", period, freeze_at_ten);
	assert_true(await_calls(watch, 10));
	assert_in_range(stats_of(watch->overflow).total, 10 * period, 10 * (period + period / 100));
	assert_int_equal(stats_of(watch->overflow).spurious, 0);
}

TEST(generic_names_and_raw_codes_call_back)
{
	const char *events[] = {"instructions", "cycles:uD", "r1e", "r3001e", "r40002", "r400fa"};
	for (size_t i = 0; i < TT_COUNT(events); i++) {
		struct watch *watch = start(events[i], PERIOD, NULL);
		assert_true(await_calls(watch, 3));
		stop(watch);
	}
}

TEST(other_generic_events_get_the_kernels_codes)
{
	start("branch-misses", PERIOD, NULL);
	assert_true(pmu_is_writable());
}

TEST(what_ebb_cannot_count_is_refused_or_delivered_otherwise)
{
	assert_fails(open_watch(watches, "r7001e", PERIOD, 0), TT_ERR_ARGUMENT, "PMC7");
	struct tt_overflow_opts opts = {.size = sizeof(opts), .delivery = TT_DELIVERY_EBB};
	assert_fails(
		tt_overflow_open("page-faults", 5, note_call, watches, &opts, &watches->overflow),
		TT_ERR_UNSUPPORTED, "no hardware code");
	assert_ok(open_watch(watches, "page-faults", 5, 0));
	assert_int_not_equal(tt_overflow_delivery(watches->overflow), TT_DELIVERY_EBB);
}

TEST(kernel_mode_is_not_counted_by_ebb_unasked)
{
	TT_CLEANUP(tt_error_freep)
	struct tt_error *error = open_watch(watches, "cycles:uk", PERIOD, 0);
	if (error && tt_error_kind(error) == TT_ERR_REFUSED) {
		print_message("%s\n", tt_error_cause(error));
		skip();
	}
	assert_null(error);
	assert_int_equal(tt_overflow_delivery(watches->overflow), TT_DELIVERY_SIGNAL);
}

TEST(cycles_with_freeze)
{
	struct watch *watch = start("cycles", PERIOD, freeze);
	for (int round = 0; round < 5; round++) {
		assert_true(await_calls(watch, 1));
		assert_true(TT_SPR_READ(TT_SPR_MMCR0) & TT_MMCR0_FC);
		assert_stands_still(watch);
		assert_ok(tt_overflow_unfreeze(watch->overflow));
	}
	freeze(watch);
	assert_stands_still(watch);
	assert_total(watch, PERIOD);
}

TEST(disabling_keeps_the_partial_period)
{
	struct watch *watch = start("instructions", 3 * PERIOD, NULL);
	spin(PERIOD);
	assert_ok(tt_overflow_disable(watch->overflow));
	assert_false(pmu_is_writable());
	assert_stands_still(watch);
	assert_int_equal(watch->calls, 0);
	assert_ok(tt_overflow_enable(watch->overflow));
	spin(PERIOD);
	kick_qemu();
	assert_int_equal(watch->calls, 1);
}

TEST(cycles_with_mmcr2)
{
	const uint64_t bits = TT_MMCR2_USER_FREEZE(1) | TT_MMCR2_USER_FREEZE(3);
	struct watch *watch = start("r1001e", PERIOD, NULL);
	TT_SPR_WRITE(TT_SPR_MMCR2, bits);
	usleep(1000);
	assert_true(await_calls(watch, 5));
	assert_int_equal(TT_SPR_READ(TT_SPR_MMCR2) & bits, bits);
	TT_SPR_WRITE(TT_SPR_MMCR2, 0);
}

TEST(pmc56_overflow)
{
	struct watch *watch = start("r2001e", PERIOD, NULL);
	tt_pmc_write(4, TT_PMC_OVERFLOW - 100);
	tt_pmc_write(5, TT_PMC_OVERFLOW - 100);
	assert_true(await_calls(watch, 10));
	assert_int_equal(tt_pmc_read(4), TT_PMC_OVERFLOW - 100);
	assert_int_equal(tt_pmc_read(5), TT_PMC_OVERFLOW - 100);
	assert_int_equal(stats_of(watch->overflow).spurious, 0);
	tt_pmc_write(4, 0);
	tt_pmc_write(5, 0);
}

TEST(multi_counter)
{
	const char *events[] = {"cycles",	"cycles",	"cycles",
				"instructions", "instructions", "cycles"};
	for (uint64_t i = 0; i < TT_PMC_COUNT; i++)
		freeze(start(events[i], PERIOD + i * 50000, NULL));
	assert_fails(open_watch(&watches[TT_PMC_COUNT], "cycles", PERIOD, 0), TT_ERR_LIMIT,
		     "every counter");
	for (uint64_t i = 0; i < TT_PMC_COUNT; i++)
		assert_ok(tt_overflow_unfreeze(watches[i].overflow));
	for (uint64_t i = 0; i < TT_PMC_COUNT; i++)
		assert_true(await_calls(&watches[i], 3));
	for (uint64_t i = 0; i < TT_PMC_COUNT; i++) {
		freeze(&watches[i]);
		assert_total(&watches[i], PERIOD + i * 50000);
	}
}

TEST(one_event_freezes_or_closes_while_another_goes_on)
{
	struct watch *leader = start("cycles", PERIOD, NULL);
	struct watch *other = start("cycles", PERIOD, NULL);
	freeze(leader);
	assert_stands_still(leader);
	assert_true(await_calls(other, 5));
	assert_ok(tt_overflow_unfreeze(leader->overflow));
	assert_true(await_calls(leader, 5));
	stop(leader);
	uint64_t calls = leader->calls;
	assert_true(await_calls(other, 5));
	assert_int_equal(leader->calls, calls);
	freeze(other);
	assert_total(other, PERIOD);
}

TEST(instruction_count)
{
	struct watch *watch = start("instructions", NEVER, NULL);
	for (uint64_t length = 1 << 20; length <= 1 << 22; length *= 2) {
		uint64_t before = stats_of(watch->overflow).total;
		spin(length / 2);
		assert_in_range(stats_of(watch->overflow).total - before, length,
				length + length / 20);
	}
	assert_int_equal(watch->calls, 0);
}

/* Skips ahead, as if the events had happened. */
static void bring_pmc1_near_overflow(void)
{
	tt_pmc_write(0, TT_PMC_OVERFLOW - PERIOD);
	spin(PERIOD);
	kick_qemu();
}

TEST(a_period_may_exceed_the_counter)
{
	const uint64_t period = 2 * (uint64_t)TT_PMC_OVERFLOW + 1000 * PERIOD;
	struct watch *watch = start("r1001e", period, freeze);
	bring_pmc1_near_overflow();
	bring_pmc1_near_overflow();
	assert_int_equal(watch->calls, 0);
	bring_pmc1_near_overflow();
	assert_int_equal(watch->calls, 1);
	assert_in_range(stats_of(watch->overflow).total, period, period + PERIOD);
	assert_int_equal(stats_of(watch->overflow).spurious, 0);
}

static void double_period(struct watch *watch)
{
	tt_error_free(tt_overflow_set_period(watch->overflow, (uint64_t)PERIOD << watch->calls));
	if (watch->calls == 5)
		freeze(watch);
}

TEST(the_period_changes_inside_the_callback)
{
	struct watch *watch = start("cycles", PERIOD, double_period);
	assert_true(await_calls(watch, 5));
	assert_in_range(stats_of(watch->overflow).total, 31 * PERIOD, 32 * PERIOD);
}

TEST(an_overflow_during_a_call_is_not_lost)
{
	struct watch *watch = start("cycles", PERIOD, NULL);
	while (stats_of(watch->overflow).total < 50 * PERIOD)
		;
	freeze(watch);
	assert_total(watch, PERIOD);
}

static _Atomic uint64_t mmcr0_after_switch;

static void sleep_a_little(struct watch *watch)
{
	(void)watch;
	usleep(100);
	mmcr0_after_switch |= TT_SPR_READ(TT_SPR_MMCR0);
}

TEST(pmae_handling)
{
	assert_true(await_calls(start("cycles", PERIOD, sleep_a_little), 20));
	assert_int_equal(mmcr0_after_switch & (TT_MMCR0_PMAE | TT_MMCR0_FC), TT_MMCR0_FC);
}

TEST(no_handler)
{
	struct watch *watch = start("cycles", 10 * PERIOD, NULL);
	TT_SPR_WRITE(TT_SPR_BESCR, 0);
	spin(100 * PERIOD);
	assert_int_equal(watch->calls, 0);
	assert_int_equal(TT_SPR_READ(TT_SPR_MMCR0) & (TT_MMCR0_FC | TT_MMCR0_PMAE | TT_MMCR0_PMAO),
			 TT_MMCR0_FC | TT_MMCR0_PMAO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EBB_TEST(cycles),
		EBB_TEST(generic_names_and_raw_codes_call_back),
		EBB_TEST(other_generic_events_get_the_kernels_codes),
		EBB_TEST(what_ebb_cannot_count_is_refused_or_delivered_otherwise),
		EBB_TEST(kernel_mode_is_not_counted_by_ebb_unasked),
		EBB_TEST(cycles_with_freeze),
		EBB_TEST(disabling_keeps_the_partial_period),
		EBB_TEST(cycles_with_mmcr2),
		EBB_TEST(pmc56_overflow),
		EBB_TEST(multi_counter),
		EBB_TEST(one_event_freezes_or_closes_while_another_goes_on),
		EBB_TEST(instruction_count),
		EBB_TEST(a_period_may_exceed_the_counter),
		EBB_TEST(the_period_changes_inside_the_callback),
		EBB_TEST(an_overflow_during_a_call_is_not_lost),
		EBB_TEST(pmae_handling),
		EBB_TEST(no_handler),
	};
	return RUN_EBB_TESTS(tests);
}

#endif
