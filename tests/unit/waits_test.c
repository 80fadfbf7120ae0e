/* Made-up streams of switches, through one thread's account and through the whole stage. */
#include "source/waits.h"

#include "source/wait_account.h"
#include "unit.h"

#define PERIOD TT_MILLISECOND
#define LOOK_TIME (5 * TT_MICROSECOND)
/* Above any pid_max, so that the stage finds no such thread to look at. */
#define NOBODY 5000000U

/* A sample's address says where its thread was. */
enum place {
	NOWHERE,
	FIRST,
	SECOND,
	KERNEL,
	PLACE_COUNT
};

struct tally {
	uint64_t shelves[TT_SHELF_COUNT];
	uint64_t weights[3][PLACE_COUNT]; /* By activity. */
	uint64_t total, samples, heaviest;
};

static struct tt_error *count(void *context, const struct tt_record *record)
{
	struct tally *tally = context;
	const struct tt_raw_sample *sample = &record->sample;
	assert_int_not_equal(record->kind, TT_RECORD_SWITCH);
	if (record->kind != TT_RECORD_SAMPLE)
		return NULL;
	uint64_t place = sample->recalled ? tally->shelves[sample->shelf] : sample->ip;
	tally->shelves[sample->shelf] = place;
	tally->weights[sample->activity][sample->kernel ? KERNEL : place] += sample->period;
	tally->total += sample->period;
	tally->heaviest = TT_MAX(tally->heaviest, sample->period);
	tally->samples++;
	return NULL;
}

struct scene {
	struct tally tally;
	struct tt_wait_terms terms;
	struct tt_wait_account account;
	uint64_t now, look_at, seed;
};

static void set_up(struct scene *scene)
{
	*scene = (struct scene){.terms = {.next = {count, &scene->tally},
					  .period = PERIOD,
					  .look_gap = PERIOD,
					  .shortest_piece = TT_LONG_WAIT,
					  .longest_piece = 200 * TT_MILLISECOND,
					  .gaps = TT_GAPS_IN_KERNEL},
				.seed = 1};
}

static void become(struct scene *scene, enum tt_activity activity)
{
	assert_ok(tt_wait_account_switch(&scene->account, &scene->terms, activity, scene->now));
}

static void glimpse(struct scene *scene, enum place place, uint64_t time)
{
	scene->account.look = (struct tt_blocked){time, time + LOOK_TIME, .pc = place};
	scene->account.sight = TT_GLIMPSED;
}

static void wait_in(struct scene *scene, enum place place, uint64_t length)
{
	become(scene, TT_BLOCKED);
	scene->now += length;
	while (scene->look_at < scene->now) {
		if (place != NOWHERE && scene->account.sight == TT_UNSEEN)
			glimpse(scene, place, scene->look_at);
		scene->look_at += PERIOD / 2 + next_random(&scene->seed) % PERIOD;
	}
	become(scene, TT_RUNNING);
}

static void sample_in(struct scene *scene, enum place place)
{
	struct tt_record record = {.kind = TT_RECORD_SAMPLE,
				   .time = scene->now,
				   .sample = {.ip = place, .period = PERIOD}};
	assert_ok(tt_wait_account_sample(&scene->account, &scene->terms, &record));
}

static void settle(struct scene *scene)
{
	assert_ok(tt_wait_account_settle(&scene->account, &scene->terms, scene->now));
	assert_int_equal(scene->tally.total, scene->now);
}

static void assert_percent(const struct scene *scene, enum tt_activity activity, enum place place,
			   uint64_t percent)
{
	uint64_t found = scene->tally.weights[activity][place] * 100 / scene->now;
	assert_in_range(found + 3, percent, percent + 6);
}

TEST(two_waits_in_turn_get_their_shares_at_any_length)
{
	static const uint64_t ratios[] = {1, 2, 3, 10};
	for (uint64_t length = 15 * TT_MICROSECOND; length < 50 * TT_MILLISECOND;
	     length += length / 2) {
		for (size_t i = 0; i < TT_COUNT(ratios); i++) {
			struct scene scene;
			set_up(&scene);
			while (scene.now < 10 * TT_SECOND) {
				wait_in(&scene, FIRST, length);
				wait_in(&scene, SECOND, length * ratios[i]);
			}
			settle(&scene);
			assert_percent(&scene, TT_BLOCKED, FIRST, 100 / (1 + ratios[i]));
			assert_percent(&scene, TT_BLOCKED, NOWHERE, 0);
		}
	}
}

TEST(waits_too_brief_to_see_are_cut_and_not_given_to_longer_ones)
{
	struct scene scene;
	set_up(&scene);
	while (scene.now < 5 * TT_SECOND) {
		for (int i = 0; i < 25; i++)
			wait_in(&scene, NOWHERE, 4 * TT_MICROSECOND);
		wait_in(&scene, SECOND, 100 * TT_MICROSECOND);
	}
	settle(&scene);
	assert_percent(&scene, TT_BLOCKED, SECOND, 50);
}

TEST(a_look_across_a_switch_is_dropped)
{
	struct scene scene;
	set_up(&scene);
	become(&scene, TT_BLOCKED);
	scene.now = PERIOD;
	glimpse(&scene, FIRST, scene.now - LOOK_TIME / 2);
	become(&scene, TT_RUNNING);
	become(&scene, TT_BLOCKED);
	scene.now += PERIOD;
	settle(&scene);
	assert_percent(&scene, TT_BLOCKED, NOWHERE, 100);
}

TEST(a_look_ahead_of_the_stream_goes_to_its_own_wait)
{
	struct scene scene;
	set_up(&scene);
	glimpse(&scene, SECOND, TT_SECOND * 3 / 2);
	wait_in(&scene, NOWHERE, TT_SECOND);
	wait_in(&scene, NOWHERE, 3 * TT_SECOND);
	settle(&scene);
	assert_percent(&scene, TT_BLOCKED, SECOND, 75);
}

TEST(an_hour_of_sleep_is_paid_as_it_goes_in_few_samples)
{
	struct scene scene;
	set_up(&scene);
	become(&scene, TT_BLOCKED);
	glimpse(&scene, FIRST, 0);
	tt_wait_account_confirm(&scene.account, PERIOD);
	for (; scene.now < 3600 * TT_SECOND; scene.now += 25 * TT_MILLISECOND)
		assert_ok(tt_wait_account_update(&scene.account, &scene.terms, scene.now));
	settle(&scene);
	assert_int_equal(scene.tally.weights[TT_BLOCKED][FIRST], scene.now);
	assert_in_range(scene.tally.samples, 1, 5 * 3600 + 100);
	assert_in_range(scene.tally.heaviest, 1, TT_SECOND / 4);
}

TEST(kernel_and_preempted_time_are_kept)
{
	struct scene scene;
	set_up(&scene);
	for (int i = 0; i < 1000; i++) {
		become(&scene, TT_PREEMPTED);
		scene.now += 4 * PERIOD;
		become(&scene, TT_RUNNING);
		scene.now += 4 * PERIOD;
		sample_in(&scene, FIRST);
	}
	settle(&scene);
	assert_percent(&scene, TT_RUNNING, FIRST, 12);
	assert_percent(&scene, TT_RUNNING, KERNEL, 37);
	assert_percent(&scene, TT_PREEMPTED, FIRST, 12);
	assert_percent(&scene, TT_PREEMPTED, KERNEL, 37);
}

static void tell(const struct tt_stage *stage, enum tt_record_kind kind, uint32_t tid,
		 uint64_t time)
{
	struct tt_record record = {
		.kind = kind, .pid = tid, .tid = tid, .time = time, .activity = TT_BLOCKED};
	assert_ok(stage->sink.take(stage->sink.context, &record));
}

TEST(only_living_threads_wait)
{
	struct tt_sampled_event clock = {.attr.sample_period = PERIOD};
	struct tt_request request = {.events = {&clock, 1}, .off_cpu = true};
	struct tally tally = {0};
	struct tt_stage stage;
	assert_ok(tt_waits_open(&request, (struct tt_sink){count, &tally}, &stage));
	tell(&stage, TT_RECORD_SWITCH, 0, 0);
	tell(&stage, TT_RECORD_SWITCH, UINT32_MAX, 0);
	uint64_t now = 0;
	for (uint32_t i = 0; i < 1000; i++, now += 10 * PERIOD) {
		uint32_t tid = NOBODY + i % 300;
		tell(&stage, TT_RECORD_FORK, tid, now);
		tell(&stage, TT_RECORD_SWITCH, tid, now + PERIOD);
		tell(&stage, TT_RECORD_EXIT, tid, now + 3 * PERIOD);
		tell(&stage, TT_RECORD_SWITCH, tid, now + 4 * PERIOD);
		struct tt_moment moment = {now + 5 * PERIOD, now + 5 * PERIOD};
		assert_ok(stage.visit(stage.sink.context, &moment));
	}
	tell(&stage, TT_RECORD_SWITCH, NOBODY + 300, now);
	assert_ok(stage.finish(stage.sink.context, now + TT_SECOND));
	stage.close(stage.sink.context);
	assert_int_equal(tally.weights[TT_PREEMPTED][NOWHERE], 1000 * PERIOD);
	assert_int_equal(tally.weights[TT_BLOCKED][NOWHERE], 2000 * PERIOD + TT_SECOND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_waits_in_turn_get_their_shares_at_any_length),
		cmocka_unit_test(waits_too_brief_to_see_are_cut_and_not_given_to_longer_ones),
		cmocka_unit_test(a_look_across_a_switch_is_dropped),
		cmocka_unit_test(a_look_ahead_of_the_stream_goes_to_its_own_wait),
		cmocka_unit_test(an_hour_of_sleep_is_paid_as_it_goes_in_few_samples),
		cmocka_unit_test(kernel_and_preempted_time_are_kept),
		cmocka_unit_test(only_living_threads_wait),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
