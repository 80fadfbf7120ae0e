/* Every part of the libraries that threads may use at once, used at once. The assertions hold in
 * any build, and ThreadSanitizer judges the rest. */
#include "unit/overflows.h"

#include <pthread.h>
#include <stdatomic.h>

#include <ticktally/counters.h>
#include <ticktally/labels.h>
#include <ticktally/record.h>
#include <ticktally/regions.h>

enum {
	THREADS = 4,
	ROUNDS = 20
};

/* Each member runs `work` on one new thread after another, so that threads also start and end. */
struct crew {
	void *(*work)(void *context);
	void *context;
	pthread_t members[THREADS];
	/* Relaxed, since an order between the threads would hide their races. */
	atomic_bool dismissed;
	atomic_uint shifts;
};

static void *work_shifts(void *context)
{
	struct crew *crew = context;
	do {
		pthread_t thread;
		require(!pthread_create(&thread, NULL, crew->work, crew->context) &&
			!pthread_join(thread, NULL));
		atomic_fetch_add_explicit(&crew->shifts, 1, memory_order_relaxed);
	} while (!atomic_load_explicit(&crew->dismissed, memory_order_relaxed));
	return NULL;
}

static void crew_start(struct crew *crew)
{
	for (size_t i = 0; i < THREADS; i++)
		require(!pthread_create(&crew->members[i], NULL, work_shifts, crew));
}

static void crew_await_shifts(struct crew *crew, unsigned count)
{
	unsigned goal = atomic_load_explicit(&crew->shifts, memory_order_relaxed) + count;
	while (atomic_load_explicit(&crew->shifts, memory_order_relaxed) < goal)
		usleep(200);
}

/* Returns how many shifts were worked. */
static unsigned crew_dismiss(struct crew *crew)
{
	atomic_store_explicit(&crew->dismissed, true, memory_order_relaxed);
	for (size_t i = 0; i < THREADS; i++)
		require(!pthread_join(crew->members[i], NULL));
	return crew->shifts;
}

static void ignore(const struct tt_overflow_info *info, void *context)
{
	(void)info, (void)context;
}

static void *count_own_faults(void *unused)
{
	struct tt_counters *counters;
	uint64_t values[4];
	require_ok(tt_counters_open("page-faults,task-clock,context-switches,cpu-migrations",
				    &(struct tt_counters_opts){sizeof(struct tt_counters_opts),
							       .flags = TT_COUNTERS_TOLERANT},
				    &counters));
	require_ok(tt_counters_enable(counters));
	fault(ROUNDS);
	require_ok(tt_counters_disable(counters));
	require_ok(tt_counters_read(counters, values));
	require(values[0] >= ROUNDS);
	tt_counters_close(counters);
	return unused;
}

TEST(threads_count_themselves)
{
	struct crew crew = {count_own_faults};
	crew_start(&crew);
	crew_await_shifts(&crew, ROUNDS);
	crew_dismiss(&crew);
}

static void *pass_regions(void *unused)
{
	for (size_t i = 0; i < ROUNDS; i++) {
		tt_label_set("turn", i % 2 ? "odd" : "even");
		tt_region_begin("outer");
		tt_region_begin("inner");
		fault(1);
		tt_region_end("inner");
		tt_region_end("outer");
	}
	return unused;
}

static uint64_t calls_of_regions(uint64_t flags)
{
	struct tt_regions *regions;
	require_ok(tt_regions_fetch(flags, &regions));
	uint64_t calls = 0;
	for (size_t i = 0; i < regions->region_count; i++)
		calls += regions->regions[i].calls;
	tt_regions_free(regions);
	return calls;
}

TEST(regions_are_fetched_while_they_are_passed)
{
	assert_ok(tt_regions_start("task-clock"));
	struct crew crew = {pass_regions};
	crew_start(&crew);
	for (size_t i = 0; i < ROUNDS; i++) {
		crew_await_shifts(&crew, 1);
		require(calls_of_regions(TT_REGIONS_EACH_THREAD) >= (i + 1) * 2 * ROUNDS);
	}
	uint64_t shifts = crew_dismiss(&crew);
	assert_int_equal(calls_of_regions(0), shifts * 2 * ROUNDS);
	tt_regions_stop();
}

TEST(regions_start_and_stop_while_they_are_passed)
{
	struct crew crew = {pass_regions};
	crew_start(&crew);
	for (size_t i = 0; i < ROUNDS; i++) {
		require_ok(tt_regions_start(i % 2 ? "page-faults" : NULL));
		crew_await_shifts(&crew, 2 * THREADS + 1);
		tt_regions_stop();
		require(calls_of_regions(0) > 0);
	}
	crew_dismiss(&crew);
}

/* A profiler's start and stop change the buffer that every thread writes its labels to. */
TEST(a_profiler_comes_and_goes_while_labels_change)
{
	if (!perf_events_work(ignore))
		skip();
	struct crew crew = {pass_regions};
	crew_start(&crew);
	for (size_t i = 0; i < 3; i++) {
		TT_AUTO_CLOSE int file = memfd_create("recording", 0);
		char path[32];
		snprintf(path, sizeof(path), "/dev/fd/%d", file);
		struct tt_profiler *profiler;
		require_ok(tt_profiler_start(
			&(struct tt_record_opts){sizeof(struct tt_record_opts), .output = path},
			&profiler));
		crew_await_shifts(&crew, 2 * ROUNDS);
		require_ok(tt_profiler_stop(profiler));
		struct tt_profile *profile;
		require_ok(tt_profile_open(path, NULL, &profile));
		require(tt_profile_info(profile)->finished);
		tt_profile_close(profile);
	}
	crew_dismiss(&crew);
}

/* One thread takes the callbacks, and another controls the handle. */
struct handover {
	struct tt_overflow *_Atomic overflow;
	uint32_t delivery;
	atomic_bool called, closed;
	uint64_t
		callbacks; /* Not atomic: closing must order the last callback before its reader. */
};

static void count_callback(const struct tt_overflow_info *info, void *context)
{
	(void)info;
	struct handover *handover = context;
	handover->callbacks++;
	atomic_store_explicit(&handover->called, true, memory_order_relaxed);
}

static void *take_callbacks(void *context)
{
	struct handover *handover = context;
	struct tt_overflow *overflow;
	require_ok(tt_overflow_open("page-faults", 3, count_callback, handover,
				    &(struct tt_overflow_opts){sizeof(struct tt_overflow_opts),
							       .delivery = handover->delivery},
				    &overflow));
	handover->overflow = overflow;
	while (!atomic_load_explicit(&handover->closed, memory_order_relaxed)) {
		fault(ROUNDS);
		usleep(50);
	}
	return NULL;
}

static void *control_callbacks(void *delivery)
{
	struct handover handover = {.delivery = *(uint32_t *)delivery};
	pthread_t thread;
	require(!pthread_create(&thread, NULL, take_callbacks, &handover));
	while (!handover.overflow)
		usleep(50);
	require_ok(tt_overflow_enable(handover.overflow));
	while (!atomic_load_explicit(&handover.called, memory_order_relaxed))
		usleep(50);
	require_ok(tt_overflow_set_period(handover.overflow, 2));
	require_ok(tt_overflow_freeze(handover.overflow));
	require_ok(tt_overflow_unfreeze(handover.overflow));
	uint64_t counted = stats_of(handover.overflow).callbacks;
	tt_overflow_close(handover.overflow);
	uint64_t at_close = handover.callbacks;
	atomic_store_explicit(&handover.closed, true, memory_order_relaxed);
	require(!pthread_join(thread, NULL));
	require(at_close >= counted && handover.callbacks == at_close);
	return NULL;
}

TEST(callbacks_are_controlled_and_closed_from_another_thread)
{
	if (!perf_events_work(ignore))
		skip();
	uint32_t deliveries[] = {TT_DELIVERY_SIGNAL, TT_DELIVERY_AUTO};
	/* ThreadSanitizer runs a handler of SIGTRAP even inside its own locks, and then hangs. */
	for (size_t i = 0; i < (UNDER_THREAD_SANITIZER ? 1 : TT_COUNT(deliveries)); i++) {
		struct crew crew = {control_callbacks, &deliveries[i]};
		crew_start(&crew);
		crew_await_shifts(&crew, 2 * ROUNDS);
		crew_dismiss(&crew);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_count_themselves),
		cmocka_unit_test(regions_are_fetched_while_they_are_passed),
		cmocka_unit_test(regions_start_and_stop_while_they_are_passed),
		cmocka_unit_test(a_profiler_comes_and_goes_while_labels_change),
		cmocka_unit_test(callbacks_are_controlled_and_closed_from_another_thread),
	};
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
