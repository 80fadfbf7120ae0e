/* A recorder that drops its tree of stacks at every turn still writes the right stacks. */
#include "unit.h"

#include <stdio.h>

#include "base/clock.h"
#include "kernel/perf.h"
#include "recorder/recorder.h"

#define NOT_INLINED __attribute__((noinline))

static volatile uint64_t sink;

NOT_INLINED static void spin(void)
{
	for (int i = 0; i < 3000000; i++)
		sink++;
}

NOT_INLINED static void nap(void)
{
	nanosleep(&(struct timespec){.tv_nsec = 250 * TT_MILLISECOND}, NULL);
	sink++;
}

NOT_INLINED static void spin_caller(void)
{
	for (uint64_t end = tt_now() + 250 * TT_MILLISECOND; tt_now() < end;)
		spin();
}

NOT_INLINED static void nap_caller(void)
{
	nap();
	sink += 2;
}

static size_t count_trees(const struct tt_profile *profile)
{
	size_t count = 0;
	for (size_t i = TT_ROOT_COUNT; i < profile->stacks.count; i++)
		count += profile->stacks.items[i].parent == TT_ROOT_WHOLE;
	return count;
}

/* The weight of the samples in `function`, all of which must have its true callers. */
static uint64_t weigh(const struct tt_profile *profile, const char *function, const char *caller)
{
	uint64_t weight = 0;
	struct tt_samples *samples;
	assert_ok(tt_samples_open(profile, &samples));
	for (const struct tt_sample *sample; (sample = tt_samples_next(samples));)
		for (const struct tt_call_info *call; (call = tt_samples_next_call(samples));) {
			if (strcmp(call->function, function) != 0)
				continue;
			assert_in_range(sample->quality, TT_STACK_WHOLE, TT_STACK_INFERRED);
			assert_string_equal(tt_samples_next_call(samples)->function, caller);
			assert_string_equal(tt_samples_next_call(samples)->function, "main");
			weight += sample->weight;
		}
	tt_samples_close(samples);
	return weight;
}

TEST(running_and_waiting_stacks_are_whole_across_sheddings)
{
	if (tt_perf_is_refused()) {
		print_message("the kernel refuses perf events to this user\n");
		skip();
	}
	char folder[] = "/tmp/ticktally-shedding-XXXXXX", path[64];
	assert_non_null(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/profile.tally", folder);
	TT_AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	char work[] = "work";
	struct tt_record_opts opts = {sizeof(opts), path, .flags = TT_RECORD_OFF_CPU};
	TT_CLEANUP(tt_recorder_closep) struct tt_recorder *recorder = NULL;
	assert_ok(tt_recorder_launch((char *[]){self, work, NULL}, &opts, &recorder));
	recorder->shedding = (struct tt_shedding){TT_ROOT_COUNT + 1, 70 * TT_MILLISECOND};
	assert_ok(tt_recorder_run(recorder));

	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = NULL;
	assert_ok(tt_profile_open(path, NULL, &profile));
	assert_int_equal(unlink(path) | rmdir(folder), 0);
	assert_true(count_trees(profile) >= 6);
	assert_int_equal(tt_profile_info(profile)->stacks[TT_STACK_DAMAGED], 0);
	assert_true(weigh(profile, "spin", "spin_caller") > 400 * TT_MILLISECOND);
	assert_true(weigh(profile, "nap", "nap_caller") > 450 * TT_MILLISECOND);
}

int main(int argc, __attribute__((unused)) char **argv)
{
	if (argc > 1) {
		for (int i = 0; i < 2; i++) {
			spin_caller();
			nap_caller();
		}
		_exit(0);
	}
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(running_and_waiting_stacks_are_whole_across_sheddings)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
