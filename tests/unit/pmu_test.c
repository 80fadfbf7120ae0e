/* Hardware counters: exact in the arm64 guest, and close on a host that has a PMU. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ticktally/counters.h>
#include <ticktally/regions.h>

#include "programs/known_loop.h"
#include "unit/unit.h"

#define FIVE_EVENTS "instructions:u,instructions:u,instructions:u,instructions:u,instructions:u"
enum {
	MOST_EVENTS = 10,
	READS = 100,
	/* Instructions that the library's own calls may add to a count. */
	OVERHEAD = 5000,
};

static bool emulated;
static uint64_t turns;

/* Real processors count a little extra at each interrupt. */
static void assert_count(uint64_t count, uint64_t loop_turns, uint64_t overhead)
{
	uint64_t truth = loop_turns * INSTRUCTIONS_PER_TURN;
	uint64_t noise = emulated ? 0 : truth / 200;
	assert_in_range(count, truth - noise, truth + noise + overhead);
}

static struct tt_counters *start(const char *events, enum tt_counters_scope scope)
{
	struct tt_counters *counters = NULL;
	struct tt_counters_opts opts = {.size = sizeof(opts), .scope = scope};
	assert_ok(tt_counters_open(events, &opts, &counters));
	assert_ok(tt_counters_enable(counters));
	return counters;
}

static uint64_t first_value(struct tt_counters *counters)
{
	uint64_t values[MOST_EVENTS];
	assert_ok(tt_counters_read(counters, values));
	return values[0];
}

__attribute__((noinline)) static uint64_t cost_of(struct tt_counters *counters, uint64_t length)
{
	uint64_t before = first_value(counters);
	known_loop(length);
	return first_value(counters) - before;
}

/* The difference of two lengths leaves out the reads themselves. An interrupt in a read makes it
 * try again, so the least of a few runs counts. */
static void assert_loop_is_counted(struct tt_counters *counters)
{
	uint64_t once = UINT64_MAX, thrice = UINT64_MAX;
	for (int run = 0; run < 3; run++) {
		uint64_t costs[] = {cost_of(counters, turns), cost_of(counters, 3 * turns)};
		once = costs[0] < once ? costs[0] : once;
		thrice = costs[1] < thrice ? costs[1] : thrice;
	}
	assert_count(thrice - once, 2 * turns, 0);
	assert_count(once, turns, OVERHEAD);
}

/* The kernel's own tally of this thread's read() calls. */
static uint64_t read_calls(void)
{
	char text[512] = {0};
	FILE *file = fopen("/proc/thread-self/io", "re");
	if (file) {
		assert_true(fread(text, 1, sizeof(text) - 1, file) > 0);
		fclose(file);
	}
	const char *field = strstr(text, "syscr:");
	if (!field) {
		assert_false(emulated);
		print_message("this kernel does not count read() calls\n");
		skip();
		return 0;
	}
	return strtoull(field + strlen("syscr:"), NULL, 10);
}

static bool reads_through_the_kernel(struct tt_counters *counters)
{
	uint64_t before = read_calls();
	for (int i = 0; i < READS; i++)
		first_value(counters);
	return read_calls() - before >= READS / 10;
}

/* Only the kernel can add up a process's threads and children. */
static void loop_in_regions(uint64_t length)
{
	tt_region_begin("outer");
	known_loop(length);
	tt_region_begin("inner");
	known_loop(2 * length);
	tt_region_end("inner");
	tt_region_end("outer");
}

TEST(regions_split_the_instructions)
{
	struct tt_regions *table = NULL;
	assert_ok(tt_regions_start("instructions:u"));
	loop_in_regions(turns);
	tt_regions_stop();
	assert_ok(tt_regions_fetch(0, &table));
	assert_int_equal(table->region_count, 2);
	/* A name's first call also sets up its account. */
	const uint64_t overhead = 4 * (uint64_t)OVERHEAD;
	assert_count(table->regions[0].counts->inclusive, 3 * turns, overhead);
	assert_count(table->regions[0].counts->exclusive, turns, overhead);
	assert_count(table->regions[1].counts->inclusive, 2 * turns, OVERHEAD);
	tt_regions_free(table);
}

TEST(a_loop_is_counted_through_the_kernel)
{
	struct tt_counters *counters = start("instructions:u", TT_SCOPE_PROCESS);
	assert_loop_is_counted(counters);
	assert_true(reads_through_the_kernel(counters));
	tt_counters_close(counters);
}

static void check_register_reads(const char *events)
{
	struct tt_counters *counters = start(events, TT_SCOPE_THREAD);
	assert_loop_is_counted(counters);
	bool in_user_space = !reads_through_the_kernel(counters);
	tt_counters_close(counters);
	if (!in_user_space && !emulated) {
		print_message("this host's counters are not read in user space\n");
		skip();
	}
	assert_true(in_user_space);
}

TEST(a_loop_is_counted_through_a_register)
{
	check_register_reads("instructions:u");
}

TEST(a_group_is_counted_through_registers)
{
	check_register_reads("{instructions:u,cycles:u}");
}

TEST(a_groups_members_count_over_the_same_time)
{
	struct tt_counters *counters = start("{instructions:u,cycles:u}", TT_SCOPE_THREAD);
	struct tt_count counts[2];
	known_loop(turns);
	assert_ok(tt_counters_disable(counters));
	assert_ok(tt_counters_read_counts(counters, counts));
	assert_count(counts[0].value, turns, OVERHEAD);
	if (emulated) /* One instruction takes one cycle. */
		assert_count(counts[1].value, turns, OVERHEAD);
	assert_true(counts[1].value > turns / 8);
	assert_true(counts[0].running > 0);
	assert_int_equal(counts[0].running, counts[1].running);
	tt_counters_close(counters);
}

TEST(a_disabled_counter_stands_still_and_a_reset_one_starts_anew)
{
	for (enum tt_counters_scope scope = TT_SCOPE_THREAD; scope <= TT_SCOPE_PROCESS; scope++) {
		struct tt_counters *counters = start("instructions:u", scope);
		known_loop(turns);
		assert_ok(tt_counters_disable(counters));
		assert_count(first_value(counters), turns, OVERHEAD);
		assert_int_equal(cost_of(counters, turns), 0);
		assert_ok(tt_counters_enable(counters));
		known_loop(turns);
		assert_count(first_value(counters), 2 * turns, OVERHEAD);
		assert_ok(tt_counters_reset(counters));
		known_loop(turns);
		assert_count(first_value(counters), turns, OVERHEAD);
		assert_ok(tt_counters_disable(counters));
		assert_ok(tt_counters_reset(counters));
		assert_int_equal(first_value(counters), 0);
		tt_counters_close(counters);
	}
}

static void assert_scaled(struct tt_counters *counters, uint64_t truth)
{
	/* Scaling assumes a steady pace, which a real processor does not keep. */
	uint64_t error = truth / (emulated ? 100 : 5);
	uint64_t values[MOST_EVENTS];
	assert_ok(tt_counters_read(counters, values));
	for (int event = 0; event < MOST_EVENTS; event++)
		assert_in_range(values[event], truth - error, truth + error);
	struct tt_count counts[MOST_EVENTS];
	assert_ok(tt_counters_read_counts(counters, counts));
	for (const struct tt_count *count = counts; count < counts + MOST_EVENTS; count++) {
		assert_int_equal(count->state, TT_COUNT_MEASURED);
		assert_in_range(count->value, truth - error, truth + error);
		uint64_t percent = 100 * count->running / count->enabled;
		assert_in_range(100 * count->raw / count->value, percent - 1, percent + 1);
		if (emulated) /* Six counters for ten events. */
			assert_in_range(percent, 45, 75);
	}
}

TEST(ten_events_share_the_counters_and_are_scaled)
{
	struct tt_counters *counters = start(FIVE_EVENTS "," FIVE_EVENTS, TT_SCOPE_THREAD);
	uint64_t length = 50 * turns;
	known_loop(length);
	assert_scaled(counters, length * INSTRUCTIONS_PER_TURN);
	assert_ok(tt_counters_reset(counters));
	known_loop(length);
	assert_ok(tt_counters_disable(counters));
	assert_scaled(counters, length * INSTRUCTIONS_PER_TURN);
	tt_counters_close(counters);
}

TEST(a_scaled_count_never_goes_backwards)
{
	struct tt_counters *counters = start(FIVE_EVENTS "," FIVE_EVENTS, TT_SCOPE_THREAD);
	uint64_t last[MOST_EVENTS] = {0}, values[MOST_EVENTS];
	struct tt_error *error;
	/* A read fails, rather than give a false zero, until every event has had its turn. */
	for (int tries = 0; (error = tt_counters_read(counters, values)); tries++) {
		assert_in_range(tries, 0, 100);
		tt_error_free(error);
		known_loop(turns);
	}
	for (int i = 0; i < 1000; i++) {
		known_loop(i / 100 % 2 ? turns / 20 : 1);
		assert_ok(tt_counters_read(counters, values));
		for (int event = 0; event < MOST_EVENTS; event++)
			assert_true(values[event] >= last[event]);
		memcpy(last, values, sizeof(last));
	}
	assert_true(last[0] > turns);
	tt_counters_close(counters);
}

/* Asked without the library, so that a fault in it cannot pass for a missing PMU. */
static const char *why_no_pmu(void)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
				       .size = sizeof(attr),
				       .config = PERF_COUNT_HW_INSTRUCTIONS,
				       .exclude_kernel = 1,
				       .exclude_hv = 1};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (fd < 0)
		return errno == ENOENT ? "there is no PMU" : strerror(errno);
	close(fd);
	return NULL;
}

int main(void)
{
	emulated = getenv("TICKTALLY_EMULATED");
	turns = emulated ? 1000000 : 20000000;
	const char *reason = why_no_pmu();
	if (reason) {
		printf("Instructions cannot be counted here: %s\n", reason);
		return emulated ? 1 : 77;
	}
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(regions_split_the_instructions),
		cmocka_unit_test(a_loop_is_counted_through_the_kernel),
		cmocka_unit_test(a_loop_is_counted_through_a_register),
		cmocka_unit_test(a_group_is_counted_through_registers),
		cmocka_unit_test(a_groups_members_count_over_the_same_time),
		cmocka_unit_test(a_disabled_counter_stands_still_and_a_reset_one_starts_anew),
		cmocka_unit_test(ten_events_share_the_counters_and_are_scaled),
		cmocka_unit_test(a_scaled_count_never_goes_backwards),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
