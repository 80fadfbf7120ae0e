/* library-failing PART: uses a part of the libraries, and prints what must be true of the results.
 * After an error it releases everything, as a careful program would, and exits with 2. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ticktally/counters.h>
#include <ticktally/labels.h>
#include <ticktally/overflow.h>
#include <ticktally/record.h>
#include <ticktally/regions.h>
#include <unistd.h>

#include "burn.h"

enum {
	PAGES = 200,
	LARGEST_PAGE = 65536,
	EVENTS = 4,
};

#define EVENT_LIST "page-faults,task-clock,context-switches,page-faults:u"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): it never fails. */
__typeof__(pthread_create) __real_pthread_create;

static bool failed;

static bool ok(struct tt_error *error)
{
	if (!error)
		return true;
	(void)fprintf(stderr, "ticktally: %s\n", tt_error_cause(error));
	tt_error_free(error);
	failed = true;
	return false;
}

/* Takes PAGES faults, 10 ms of CPU time and a switch. */
FRAME static void work(void)
{
	static _Alignas(LARGEST_PAGE) volatile char memory[PAGES * LARGEST_PAGE];
	madvise((void *)memory, sizeof(memory), MADV_NOHUGEPAGE);
	madvise((void *)memory, sizeof(memory), MADV_DONTNEED);
	for (size_t i = 0; i < PAGES; i++)
		memory[i * LARGEST_PAGE] = 1;
	BURN(10);
	usleep(1000);
}

static void judge(const struct tt_counter_info *info, size_t index, uint32_t state, uint64_t value)
{
	static const uint64_t least[EVENTS] = {PAGES, 5000000, 1, PAGES};
	if (state == TT_COUNT_MEASURED)
		printf("%s is %s\n", info->name, value >= least[index] ? "right" : "too low");
	else
		(void)fprintf(stderr, "ticktally: warning: %s is not counted\n", info->name);
}

static void count_in(struct tt_counters_opts opts)
{
	struct tt_counters *counters;
	struct tt_count counts[EVENTS];
	opts.size = sizeof(opts);
	if (!ok(tt_counters_open(EVENT_LIST, &opts, &counters)))
		return;
	if (ok(tt_counters_enable(counters)) && ok(tt_counters_reset(counters))) {
		work();
		if (ok(tt_counters_disable(counters)) &&
		    ok(tt_counters_read_counts(counters, counts)))
			for (size_t i = 0; i < EVENTS; i++)
				judge(tt_counters_info(counters, i), i, counts[i].state,
				      counts[i].value);
	}
	tt_counters_close(counters);
}

static void count(void)
{
	count_in((struct tt_counters_opts){.scope = TT_SCOPE_THREAD});
	count_in((struct tt_counters_opts){.scope = TT_SCOPE_PROCESS});
}

static void called_back(const struct tt_overflow_info *info, void *calls)
{
	*(volatile uint64_t *)calls += 1 + info->coalesced;
}

static void overflow_by(enum tt_overflow_delivery delivery)
{
	struct tt_overflow_opts opts = {.size = sizeof(opts), .delivery = delivery};
	struct tt_overflow *handle;
	struct tt_overflow_stats stats;
	uint64_t calls = 0;
	if (!ok(tt_overflow_open("page-faults", 20, called_back, &calls, &opts, &handle)))
		return;
	if (ok(tt_overflow_set_period(handle, 10)) && ok(tt_overflow_enable(handle))) {
		work();
		if (ok(tt_overflow_disable(handle)) && ok(tt_overflow_stats(handle, &stats)))
			printf("enough calls: %d, and events: %d\n", calls >= PAGES / 10 - 1,
			       stats.total >= PAGES);
	}
	tt_overflow_close(handle);
}

static void overflow(void)
{
	overflow_by(TT_DELIVERY_AUTO);
	overflow_by(TT_DELIVERY_SIGNAL);
}

static void work_in_regions(void)
{
	tt_region_begin("outer");
	tt_region_begin("inner");
	work();
	tt_region_end("inner");
	tt_region_end("outer");
}

static void *mark_in_thread(void *unused)
{
	work_in_regions();
	return unused;
}

/* A thread's counters stay open for as long as it lives. */
static void regions_in_thread(void)
{
	pthread_t thread;
	MUST(!__real_pthread_create(&thread, NULL, mark_in_thread, NULL));
	pthread_join(thread, NULL);
}

static void regions(void)
{
	struct tt_regions *found;
	if (!ok(tt_regions_start(EVENT_LIST)))
		return;
	regions_in_thread();
	tt_regions_stop();
	if (!ok(tt_regions_fetch(0, &found)))
		return;
	if (found->without_room)
		(void)fprintf(stderr, "ticktally: warning: calls were left out\n");
	for (size_t i = 0; i < found->region_count; i++) {
		const struct tt_region *region = &found->regions[i];
		printf("%d call\n", (int)region->calls);
		for (size_t j = 0; j < found->event_count; j++)
			judge(&found->events[j], j, region->counts[j].state,
			      region->counts[j].inclusive);
	}
	tt_regions_free(found);
}

static void profile(void)
{
	struct tt_record_opts opts = {.size = sizeof(opts), .frequency = 4000};
	struct tt_profiler *profiler;
	if (!ok(tt_profiler_start(&opts, &profiler)))
		return;
	tt_label_set("kind", "red");
	work_in_regions();
	ok(tt_profiler_stop(profiler));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} parts[] = {{"count", count},
		     {"overflow", overflow},
		     {"regions", regions},
		     {"mark", work_in_regions},
		     {"profile", profile}};
	for (size_t i = 0; argc == 2 && i < sizeof(parts) / sizeof(*parts); i++) {
		if (strcmp(argv[1], parts[i].name) == 0) {
			parts[i].run();
			return failed ? 2 : 0;
		}
	}
	return 64;
}
