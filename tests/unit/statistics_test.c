#include "unit.h"

#include <math.h>

#include "analysis/verdict.h"

enum {
	METRICS = 6,
	MOST_COMMANDS = 4,
	MOST_ROUNDS = 200
};

static struct tt_difference difference_of(const double *from, const double *to, size_t count,
					  double risk)
{
	struct tt_difference difference;
	assert_ok(tt_paired_difference((struct tt_series){from, count, 1},
				       (struct tt_series){to, count, 1}, risk, &difference));
	return difference;
}

static void assert_near(double value, double expected)
{
	if (!(fabs(value - expected) <= 1e-9 * fabs(expected)))
		fail_msg("%.17g is not %.17g", value, expected);
}

TEST(spread_survives_a_large_offset)
{
	struct tt_spread spread = {0};
	assert_near(tt_spread_error(&spread), 0);
	for (int i = 1; i <= 5; i++)
		tt_spread_add(&spread, 1e15 + i);
	assert_near(spread.mean, 1e15 + 3);
	assert_near(tt_spread_deviation(&spread), sqrt(2.5));
	assert_near(tt_spread_error(&spread), sqrt(0.5));
}

TEST(what_was_not_measured_is_left_out)
{
	const double from[] = {4, NAN, 1, 2, 9};
	const double to[] = {8, 7, 2, NAN, 18};
	struct tt_summary summary;
	assert_ok(tt_summarise((struct tt_series){from, 5, 1}, &summary));
	assert_int_equal(summary.count, 4);
	assert_near(summary.median, 3);
	assert_int_equal(difference_of(from, to, 5, 0.5).pairs, 3);
	assert_near(difference_of(from, to, 5, 0.5).relative.estimate, 1);
	assert_true(isnan(difference_of(from + 1, to, 1, 0.5).relative.estimate));
}

static int by_value(const void *a, const void *b)
{
	return TT_ORDER(*(const double *)a, *(const double *)b);
}

/* The critical rank sums are those of the usual tables, but for the last: there the normal curve
 * stands in, and errs by one on the safe side. */
TEST(intervals_end_at_the_tabulated_ranks)
{
	static const struct {
		size_t pairs;
		double risk;
		size_t critical;
	} cases[] = {{6, 0.05, 0},    {10, 0.05, 8},   {10, 0.01, 3},	 {20, 0.05, 52},
		     {30, 0.01, 109}, {50, 0.05, 434}, {100, 0.05, 1954}};
	static const double zeros[100];
	static double averages[5050];
	uint64_t seed = 1;
	for (size_t c = 0; c < TT_COUNT(cases); c++) {
		double values[100];
		size_t count = 0;
		for (size_t i = 0; i < cases[c].pairs; i++) {
			values[i] = (double)(next_random(&seed) % 1000000);
			for (size_t j = 0; j <= i; j++)
				averages[count++] = (values[i] + values[j]) / 2;
		}
		qsort(averages, count, sizeof(double), by_value);
		struct tt_interval found =
			difference_of(zeros, values, cases[c].pairs, cases[c].risk).absolute;
		assert_near(found.low, averages[cases[c].critical]);
		assert_near(found.high, averages[count - 1 - cases[c].critical]);
		assert_near(found.estimate, (averages[(count - 1) / 2] + averages[count / 2]) / 2);
	}
}

TEST(constant_counts_and_zero_baselines)
{
	static const double zeros[8];
	const double threes[] = {3, 3, 3, 3, 3, 3, 3, 3};
	assert_int_equal(tt_pairs_needed(0.01), 8);
	assert_true(isinf(difference_of(zeros, threes, 7, 0.01).absolute.low));
	assert_true(isinf(difference_of(threes, threes, 7, 0.01).absolute.low));
	assert_near(difference_of(zeros, threes, 8, 0.01).absolute.low, 3);
	assert_true(difference_of(zeros, threes, 8, 0.01).relative.low == INFINITY);
	assert_near(difference_of(threes, zeros, 8, 0.01).relative.high, -1);
	assert_near(difference_of(zeros, zeros, 8, 0.01).relative.low, 0);
	assert_near(difference_of(threes, threes, 8, 0.01).relative.high, 0);
}

static double uniform(uint64_t *seed)
{
	return ((double)(next_random(seed) >> 16) + 0.5) / 0x1p32;
}

/* A bad machine: it drifts, has slow spells and stalls, and whatever runs first is 4% slower. All
 * but the first command take `factor` times as long. */
static void simulate(uint64_t *seed, const struct tt_comparison_info *info, double factor,
		     struct tt_judgement *findings)
{
	static double samples[MOST_ROUNDS * MOST_COMMANDS * METRICS];
	double spell = 0;
	for (size_t round = 0; round < info->rounds; round++) {
		size_t first = next_random(seed) % info->command_count;
		for (size_t turn = 0; turn < info->command_count; turn++) {
			size_t command = (first + turn) % info->command_count;
			double *run = samples + (round * info->command_count + command) * METRICS;
			spell = 0.95 * spell + 0.1 * (uniform(seed) - 0.5);
			double speed = exp(spell + 0.005 * (double)round) * (turn ? 1 : 1.04);
			double stall = uniform(seed) < 0.05 ? 1 / uniform(seed) : 1;
			run[0] = 1e7 * speed * stall * (command ? factor : 1) *
				 pow(uniform(seed), -0.04);
			run[1] = 1e7 * speed * pow(uniform(seed), -0.1);
			run[2] = 4096 * floor(300 + 30 * uniform(seed));
			run[3] = floor(-20 * log(uniform(seed)));
			run[4] = 1000 * uniform(seed);
			run[5] = uniform(seed) < 0.3;
		}
	}
	assert_ok(tt_judge_rounds(info, samples, findings));
}

static struct tt_comparison_info setting(size_t commands, size_t rounds)
{
	static const struct tt_metric metrics[METRICS];
	return (struct tt_comparison_info){.command_count = commands,
					   .metrics = metrics,
					   .metric_count = METRICS,
					   .rounds = rounds};
}

TEST(equal_commands_rarely_differ_in_anything)
{
	const struct tt_comparison_info settings[] = {setting(2, 12), setting(2, 80),
						      setting(4, 20)};
	uint64_t seed = 2;
	for (size_t s = 0; s < TT_COUNT(settings); s++) {
		int claims = 0;
		for (int trial = 0; trial < 600; trial++) {
			struct tt_judgement findings[MOST_COMMANDS * METRICS] = {0};
			simulate(&seed, &settings[s], 1, findings);
			bool claimed = false;
			for (size_t i = 0; i < TT_COUNT(findings); i++)
				claimed |= findings[i].verdict > TT_VERDICT_NONE_SEEN;
			claims += claimed;
		}
		assert_in_range(claims, 1, 600 / 20);
	}
}

TEST(small_differences_are_found_and_covered)
{
	static const struct {
		double change;
		size_t rounds;
	} cases[] = {{0.05, 150}, {0.10, 50}, {-0.10, 50}};
	uint64_t seed = 3;
	for (size_t c = 0; c < TT_COUNT(cases); c++) {
		struct tt_comparison_info info = setting(2, cases[c].rounds);
		double change = cases[c].change;
		int found = 0;
		int covered = 0;
		for (int trial = 0; trial < 200; trial++) {
			struct tt_judgement findings[2 * METRICS];
			simulate(&seed, &info, 1 + change, findings);
			const struct tt_judgement *wall = &findings[METRICS + TT_METRIC_WALL_TIME];
			found += wall->verdict ==
				 (change > 0 ? TT_VERDICT_HIGHER : TT_VERDICT_LOWER);
			covered += wall->difference.relative.low <= change &&
				   change <= wall->difference.relative.high;
		}
		assert_in_range(found, 190, 200);
		assert_in_range(covered, 194, 200);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spread_survives_a_large_offset),
		cmocka_unit_test(what_was_not_measured_is_left_out),
		cmocka_unit_test(intervals_end_at_the_tabulated_ranks),
		cmocka_unit_test(constant_counts_and_zero_baselines),
		cmocka_unit_test(equal_commands_rarely_differ_in_anything),
		cmocka_unit_test(small_differences_are_found_and_covered),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
