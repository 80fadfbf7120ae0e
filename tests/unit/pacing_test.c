/* The governor's properties, and the pacing stage over a made-up kernel. */
#include <math.h>

#include "recorder/plan.h"
#include "recorder/rate_log.h"
#include "source/governor.h"
#include "source/pacing.h"
#include "unit.h"

#define assert_near(value, wanted, share)                                                 \
	do {                                                                              \
		if (!(fabs((double)(value) - (wanted)) <= (share) * (wanted)))            \
			fail_msg("%g is not near %g", (double)(value), (double)(wanted)); \
	} while (0)

/* Evenly over the orders of magnitude. */
static double random_between(uint64_t *seed, double low, double high)
{
	return low * pow(high / low, (double)(next_random(seed) % 10001) / 10000);
}

static struct tt_governor random_governor(uint64_t *seed)
{
	return (struct tt_governor){.rate = random_between(seed, 0.1, 1e5),
				    .period = random_between(seed, 1, 1e9),
				    .settled = true};
}

TEST(the_period_is_never_below_one_whatever_happens)
{
	uint64_t seed = 1;
	for (int run = 0; run < 500; run++) {
		struct tt_governor governor = {.rate = random_between(&seed, 0.1, 1e5),
					       .period = 1};
		for (int step = 0; step < 100; step++) {
			double events = floor(random_between(&seed, 1e-4, 1e12));
			double seconds = step % 3 ? random_between(&seed, 1e-9, 1e5) : 0;
			governor = tt_governor_step(governor, events, seconds);
			assert_true(governor.period >= 1 && isfinite(governor.period));
		}
	}
}

TEST(it_waits_for_whole_evidence_and_then_moves_part_of_the_way)
{
	uint64_t seed = 2;
	for (int run = 0; run < 5000; run++) {
		struct tt_governor before = random_governor(&seed);
		double half = tt_governor_window(&before) / 2;
		double ideal = TT_MAX(before.period * random_between(&seed, 1e-3, 0.9), 0.5);
		if (run % 2)
			ideal = before.period * random_between(&seed, 1.1, 3.9);
		double events = ideal * before.rate * half;
		struct tt_governor after = tt_governor_step(before, events, half);
		assert_true(after.period == before.period);
		after = tt_governor_step(after, events, half);
		double way = (after.period - before.period) / (ideal - before.period);
		assert_true(after.period == 1 || (way > 0.5 && way < 0.9));
	}
}

TEST(it_follows_a_hundredfold_change_within_six_windows)
{
	uint64_t seed = 3;
	for (int run = 0; run < 1000; run++) {
		struct tt_governor governor = random_governor(&seed);
		double ideal = TT_MAX(run % 2 ? governor.period * 100 : governor.period / 100, 1);
		double tick = tt_governor_window(&governor) / 32;
		for (int step = 0; step < 6 * 33; step++)
			governor = tt_governor_step(governor, ideal * governor.rate * tick, tick);
		assert_near(governor.period, ideal, 0.05);
	}
}

/* Each CPU runs one thread, which has a counter for each stride. */
struct world {
	struct tt_profile *profile;
	struct tt_request request;
	struct tt_stage stage;
	uint64_t now, counters[2][8];
	double owed;
	uint64_t events, carried, samples, weight, heaviest;
};

static struct tt_error *keep(void *context, const struct tt_record *record)
{
	struct world *world = context;
	if (record->kind != TT_RECORD_SAMPLE)
		return record->kind == TT_RECORD_EXIT ? NULL : tt_rate_log(world->profile, record);
	world->samples++;
	world->weight += record->sample.period;
	world->heaviest = TT_MAX(world->heaviest, record->sample.period);
	return NULL;
}

static void open_world(struct world *world, double frequency)
{
	*world = (struct world){.profile = tt_profile_new(), .now = TT_SECOND};
	struct tt_record_opts opts = {.events = "page-faults", .frequency = frequency};
	assert_ok(tt_plan_request(&opts, world->profile, &world->request));
	assert_ok(tt_pacing_open(&world->request, (struct tt_sink){keep, world}, &world->stage));
}

static void close_world(struct world *world)
{
	world->stage.close(world->stage.sink.context);
	tt_plan_free(&world->request);
	tt_profile_close(world->profile);
}

static void deliver(struct world *world, struct tt_record record)
{
	record.time = world->now;
	assert_ok(world->stage.sink.take(world->stage.sink.context, &record));
}

static void happen(struct world *world, uint32_t cpu, uint64_t events)
{
	size_t running = 0;
	while (world->request.events.items[running].rests)
		running++;
	uint64_t stride = world->request.events.items[running].attr.sample_period;
	uint64_t *counter = &world->counters[cpu][running];
	world->events += events;
	for (*counter += events; *counter >= stride; *counter -= stride, world->carried++)
		deliver(world, (struct tt_record){.kind = TT_RECORD_SAMPLE,
						  .sample = {.cpu = cpu, .period = stride}});
}

/* Returns the samples kept in each second. */
static double run_for(struct world *world, double seconds, double event_rate, uint32_t cpus)
{
	const uint64_t step = 250 * TT_MICROSECOND;
	uint64_t before = world->samples;
	uint64_t end = world->now + (uint64_t)(seconds * 1e9);
	while (world->now < end) {
		world->now += step;
		world->owed += event_rate * (double)step / 1e9;
		for (uint32_t cpu = 0; cpu < cpus; cpu++)
			happen(world, cpu, (uint64_t)world->owed);
		world->owed -= floor(world->owed);
		struct tt_moment moment = {.now = world->now, .drained_until = world->now};
		assert_ok(world->stage.visit(world->stage.sink.context, &moment));
	}
	return (double)(world->samples - before) / seconds;
}

static void assert_weights_add_up(const struct world *world)
{
	assert_in_range(world->weight, world->events - world->events / 50 - world->heaviest,
			world->events + world->heaviest);
}

TEST(a_steady_program_gets_its_rate_and_its_count)
{
	static const double rates[] = {0.1, 1, 10, 100, 999};
	uint64_t seed = 4;
	for (size_t i = 0; i < 4 * TT_COUNT(rates); i++) {
		double rate = rates[i / 4];
		uint32_t cpus = 1 + i % 2;
		struct world world;
		open_world(&world, rate);
		double seconds = TT_MAX(8 / rate, 1);
		double event_rate = random_between(&seed, 5000, 1e6);
		assert_near(run_for(&world, seconds, event_rate, cpus), rate * cpus, 0.25);
		assert_weights_add_up(&world);
		assert_true((double)world.carried < seconds * cpus * 12 * TT_MAX(rate, 250));
		close_world(&world);
	}
}

TEST(the_rate_returns_after_a_hundredfold_change)
{
	struct world world;
	open_world(&world, 10);
	for (int phase = 0; phase < 5; phase++) {
		double event_rate = phase % 2 ? 3000 : 300000;
		assert_true(run_for(&world, 1, event_rate, 1) <= 15);
		assert_near(run_for(&world, 2, event_rate, 1), 10, 0.1);
	}
	assert_weights_add_up(&world);
	assert_in_range(world.profile->rate_changes.count, 5, 60);
	close_world(&world);
}

TEST(bursts_of_a_few_periods_get_their_true_shares)
{
	struct world world;
	open_world(&world, 100);
	uint64_t seed = 5;
	double events[2] = {0}, weight[2] = {0};
	for (int burst = 0; burst < 4000; burst++) {
		bool slow = burst % 2;
		struct world before = world;
		run_for(&world, random_between(&seed, 0.02, 0.04) * (slow ? 3 : 1),
			slow ? 10000 : 90000, 1);
		events[slow] += (double)(world.events - before.events);
		weight[slow] += (double)(world.weight - before.weight);
	}
	assert_near(weight[0], events[0], 0.03);
	assert_near(weight[1], events[1], 0.05);
	assert_weights_add_up(&world);
	close_world(&world);
}

static void finish_world(struct world *world)
{
	deliver(world, (struct tt_record){.kind = TT_RECORD_TOTAL, .total = {world->events}});
	assert_ok(world->stage.finish(world->stage.sink.context, world->now));
}

TEST(any_few_bursts_add_up_at_any_rate)
{
	uint64_t seed = 6;
	for (uint32_t run = 0; run < 300; run++) {
		struct world world;
		open_world(&world, random_between(&seed, 0.1, 10000));
		for (uint32_t burst = 0; burst <= run % 4; burst++) {
			run_for(&world, random_between(&seed, 1e-3, 0.05),
				random_between(&seed, 5000, 1e6), 1 + run % 2);
			run_for(&world, random_between(&seed, 1e-3, 0.3), run % 3 * 100, 1);
		}
		finish_world(&world);
		assert_near(world.weight, (double)world.events, 0.006);
		close_world(&world);
	}
}

TEST(a_burst_is_weighed_before_the_code_that_runs_next)
{
	struct world world;
	open_world(&world, 100);
	run_for(&world, 0.001, 60000, 1);
	run_for(&world, 0.03, 0, 1);
	assert_near(world.weight, (double)world.events, 0.1);
	close_world(&world);
}

TEST(an_event_that_has_become_rare_is_sampled_every_time)
{
	struct world world;
	open_world(&world, 100);
	run_for(&world, 1, 1e6, 1);
	run_for(&world, 0.2, 0, 1);
	assert_true(world.request.events.items[0].rests); /* A lull is not enough. */
	run_for(&world, 0.2, 0, 1);
	assert_near(run_for(&world, 2, 10, 1), 10, 0.06);
	close_world(&world);
}

TEST(short_tasks_keep_the_stride_short)
{
	struct world world;
	open_world(&world, 10);
	for (int task = 0; task < 2000; task++) {
		run_for(&world, 0.002, 50000, 1);
		deliver(&world, (struct tt_record){.kind = TT_RECORD_EXIT});
		memset(world.counters, 0, sizeof(world.counters));
	}
	assert_near(world.weight, (double)world.events, 0.06);
	assert_near(world.samples, 40, 0.25);
	close_world(&world);
}

TEST(members_of_a_group_are_scheduled_together)
{
	struct tt_profile *profile = tt_profile_new();
	struct tt_request request = {0};
	struct tt_record_opts opts = {
		.events = "task-clock,{cpu-clock,page-faults},{minor-faults,major-faults}",
		.period = 100000};
	assert_ok(tt_plan_request(&opts, profile, &request));
	assert_int_equal(request.events.count, 5);
	for (size_t i = 0; i < 5; i++)
		assert_int_equal(request.events.items[i].joins, i == 2 || i == 4);
	tt_plan_free(&request);
	tt_profile_close(profile);
}

TEST(throttling_is_noted_with_its_times)
{
	struct world world;
	open_world(&world, 10);
	world.profile->origin.clock_start = world.now - 5;
	deliver(&world, (struct tt_record){.kind = TT_RECORD_THROTTLE});
	world.now += 4;
	deliver(&world, (struct tt_record){.kind = TT_RECORD_UNTHROTTLE});
	const struct tt_rate_change noted[] = {{.time = 5, .kind = TT_RATE_THROTTLED},
					       {.time = 9, .kind = TT_RATE_UNTHROTTLED}};
	assert_int_equal(world.profile->rate_changes.count, 2);
	assert_memory_equal(world.profile->rate_changes.items, noted, sizeof(noted));
	assert_int_equal(world.profile->outcome.throttled, 1);
	close_world(&world);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_period_is_never_below_one_whatever_happens),
		cmocka_unit_test(it_waits_for_whole_evidence_and_then_moves_part_of_the_way),
		cmocka_unit_test(it_follows_a_hundredfold_change_within_six_windows),
		cmocka_unit_test(a_steady_program_gets_its_rate_and_its_count),
		cmocka_unit_test(the_rate_returns_after_a_hundredfold_change),
		cmocka_unit_test(bursts_of_a_few_periods_get_their_true_shares),
		cmocka_unit_test(any_few_bursts_add_up_at_any_rate),
		cmocka_unit_test(a_burst_is_weighed_before_the_code_that_runs_next),
		cmocka_unit_test(an_event_that_has_become_rare_is_sampled_every_time),
		cmocka_unit_test(members_of_a_group_are_scheduled_together),
		cmocka_unit_test(throttling_is_noted_with_its_times),
		cmocka_unit_test(short_tasks_keep_the_stride_short),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
