/* Derived figures and intervals, from made-up counts, so that no PMU is needed. */
#include <math.h>

#include "analysis/metrics.h"
#include "unit.h"

#define ROW(event, count)                         \
	(struct tt_stat_row)                      \
	{                                         \
		.name = (event), .value = (count) \
	}
#define DERIVE(rows, places, elapsed) tt_metrics_derive(rows, TT_COUNT(rows), places, elapsed)

static void assert_metric(const struct tt_stat_row *row, double value, const char *unit)
{
	assert_non_null(row->metric.unit);
	assert_string_equal(row->metric.unit, unit);
	if (!(fabs(row->metric.value - value) < 1e-9))
		fail_msg("%s has %f, not %f", row->name, row->metric.value, value);
}

TEST(the_default_events_give_their_figures)
{
	struct tt_stat_row rows[] = {
		ROW("task-clock", 2e9),	   ROW("context-switches", 500), ROW("page-faults", 3000),
		ROW("cycles", 7e9),	   ROW("instructions", 14e9),	 ROW("branches", 4e9),
		ROW("branch-misses", 1e8), ROW("cpu-migrations", 0),
	};
	DERIVE(rows, 1, 0.5e9);
	assert_metric(&rows[0], 4, "CPUs utilized");
	assert_metric(&rows[1], 250, "/sec");
	assert_metric(&rows[2], 1.5, "K/sec");
	assert_metric(&rows[3], 3.5, "GHz");
	assert_metric(&rows[4], 2, "insn per cycle");
	assert_metric(&rows[5], 2, "G/sec");
	assert_metric(&rows[6], 2.5, "of all branches");
	assert_metric(&rows[7], 0, "/sec");
}

TEST(misses_are_shares_of_their_own_accesses)
{
	struct tt_stat_row rows[] = {
		ROW("cache-misses", 10),     ROW("l1-DCACHE-load-misses", 10),
		ROW("LLC-load-misses", 10),  ROW("dTLB-load-misses", 10),
		ROW("cache-references", 20), ROW("L1-dcache-loads", 1000),
		ROW("LLC-loads", 40),
	};
	DERIVE(rows, 1, 1e9);
	assert_metric(&rows[0], 50, "of all cache refs");
	assert_metric(&rows[1], 1, "of all L1-dcache accesses");
	assert_metric(&rows[2], 25, "of all LL-cache accesses");
	assert_null(rows[3].metric.unit);
}

TEST(a_ratio_needs_the_same_modes_and_pmu)
{
	struct tt_stat_row rows[] = {
		ROW("cycles:k", 100),	      ROW("cpu-cycles:up", 1000),
		ROW("cpu_atom/cycles/u", 10), ROW("instructions:u", 500),
		ROW("instructions:k", 300),   ROW("cpu_atom/instructions/u", 40),
		ROW("instructions", 800),
	};
	DERIVE(rows, 1, 1e9);
	assert_metric(&rows[3], 0.5, "insn per cycle");
	assert_metric(&rows[4], 3, "insn per cycle");
	assert_metric(&rows[5], 4, "insn per cycle");
	assert_null(rows[6].metric.unit);
}

TEST(nothing_follows_from_what_was_not_counted)
{
	struct tt_stat_row rows[] = {ROW("task-clock", 0), ROW("cycles", 5), ROW("instructions", 9),
				     ROW("branches", 0), ROW("branch-misses", 0)};
	rows[1].state = TT_COUNT_NOT_COUNTED;
	DERIVE(rows, 1, 1e9);
	for (size_t i = 1; i < TT_COUNT(rows); i++)
		assert_null(rows[i].metric.unit);
}

TEST(each_cpu_has_its_own_figures)
{
	struct tt_stat_row rows[] = {ROW("cycles", 10), ROW("cycles", 100), ROW("instructions", 20),
				     ROW("instructions", 50)};
	DERIVE(rows, 2, 1e9);
	assert_metric(&rows[2], 2, "insn per cycle");
	assert_metric(&rows[3], 0.5, "insn per cycle");
}

TEST(an_interval_is_scaled_by_its_own_coverage)
{
	struct tt_count before = {.value = 1000, .raw = 500, .enabled = 100, .running = 50};
	struct tt_count after = {.value = 2000, .raw = 600, .enabled = 200, .running = 60};
	assert_int_equal(tt_count_between(&before, &after).value, 1000);
	after.running = 150;
	assert_int_equal(tt_count_between(&before, &after).value, 100);
	after = (struct tt_count){.raw = 500 + (1ULL << 60), .enabled = 1100, .running = 550};
	assert_int_equal(tt_count_between(&before, &after).value, 1ULL << 61);
}

TEST(an_interval_without_a_counter_is_not_zero_but_an_idle_one_is)
{
	struct tt_count before = {.value = 1000, .raw = 500, .enabled = 100, .running = 50};
	struct tt_count after = before;
	assert_int_equal(tt_count_between(&before, &after).state, TT_COUNT_MEASURED);
	assert_int_equal(tt_count_between(&before, &after).value, 0);
	after.enabled = 200;
	assert_int_equal(tt_count_between(&before, &after).state, TT_COUNT_NOT_COUNTED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_events_give_their_figures),
		cmocka_unit_test(misses_are_shares_of_their_own_accesses),
		cmocka_unit_test(a_ratio_needs_the_same_modes_and_pmu),
		cmocka_unit_test(nothing_follows_from_what_was_not_counted),
		cmocka_unit_test(each_cpu_has_its_own_figures),
		cmocka_unit_test(an_interval_is_scaled_by_its_own_coverage),
		cmocka_unit_test(an_interval_without_a_counter_is_not_zero_but_an_idle_one_is),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
