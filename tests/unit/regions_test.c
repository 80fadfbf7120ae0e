/* A program that measures its own regions. Page faults are the work, because they are exact. */
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ticktally/regions.h>

#include "self/region_book.h"
#include "unit/unit.h"

enum {
	UNIT = 400, /* Faults. Our own, and a sanitizer's, stay well below half of it. */
};

static struct tt_regions *fetched;

static void work(size_t units)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	volatile char *memory =
		mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < units * UNIT; i++) {
		*memory = 1;
		madvise((void *)memory, page, MADV_DONTNEED);
	}
	munmap((void *)memory, page);
}

static void call(const char *name, size_t units)
{
	tt_region_begin(name);
	if (units)
		work(units);
	tt_region_end(name);
}

static void fetch(uint64_t flags)
{
	tt_regions_free(TT_TAKE(fetched));
	assert_ok(tt_regions_fetch(flags, &fetched));
}

static const struct tt_region *find(const char *name)
{
	for (size_t i = 0; i < fetched->region_count; i++)
		if (strcmp(fetched->regions[i].name, name) == 0)
			return &fetched->regions[i];
	fail_msg("there is no region %s", name);
	abort();
}

static void expect(const char *name, uint64_t calls, uint64_t inclusive, uint64_t exclusive)
{
	const struct tt_region *region = find(name);
	assert_int_equal(region->calls, calls);
	assert_int_equal(region->counts[0].state, TT_COUNT_MEASURED);
	assert_int_equal(region->counts[0].inclusive / UNIT, inclusive);
	assert_int_equal(region->counts[0].exclusive / UNIT, exclusive);
}

static void expect_faults(const char *name, uint64_t unbalanced, uint64_t abandoned, uint64_t open)
{
	assert_int_equal(find(name)->unbalanced, unbalanced);
	assert_int_equal(find(name)->abandoned, abandoned);
	assert_int_equal(find(name)->open, open);
}

static void in_thread(void *(*function)(void *))
{
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, function, NULL), 0);
	pthread_join(thread, NULL);
}

TEST(nested_and_recursive_calls_count_once)
{
	tt_region_begin("outer");
	work(1);
	tt_region_begin("inner");
	work(2);
	call("outer", 4);
	tt_region_end("inner");
	call("inner", 8);
	tt_region_end("outer");
	fetch(0);
	expect("outer", 2, 15, 5);
	expect("inner", 2, 14, 10);
	assert_string_equal(fetched->regions[0].name, "outer");
	assert_true(find("inner")->exclusive_time > 0);
	assert_int_equal(find("outer")->inclusive_time,
			 find("outer")->exclusive_time + find("inner")->exclusive_time);
}

TEST(names_are_their_text)
{
	char buffer[8] = "one";
	tt_region_begin(buffer);
	buffer[0] = 'O';
	call(buffer, 1);
	tt_region_end("one");
	fetch(0);
	expect("one", 1, 1, 0);
	expect("One", 1, 1, 1);
	expect_faults("one", 0, 0, 0);
}

TEST(unbalanced_ends_spoil_nothing_else)
{
	tt_region_end("early");
	tt_region_begin("outer");
	tt_region_end("stray");
	tt_region_begin("forgotten");
	work(1);
	call("inner", 2);
	tt_region_end("outer");
	call("later", 1);
	fetch(0);
	expect("outer", 1, 3, 1);
	expect("inner", 1, 2, 2);
	expect("later", 1, 1, 1);
	expect_faults("early", 1, 0, 0);
	expect_faults("stray", 1, 0, 0);
	expect_faults("outer", 1, 0, 0);
	expect_faults("forgotten", 0, 1, 0);
	assert_int_equal(find("forgotten")->counts[0].state, TT_COUNT_NOT_COUNTED);
}

TEST(measuring_starts_and_stops_within_regions)
{
	tt_regions_stop();
	tt_region_begin("unheard");
	assert_ok(tt_regions_start(NULL));
	tt_region_begin("heard before");
	assert_ok(tt_regions_start("page-faults"));
	call("measured", 1);
	tt_region_end("heard before");
	tt_region_end("unheard");
	tt_region_begin("cut");
	tt_regions_stop();
	tt_region_end("cut");
	call("measured", 1);
	fetch(0);
	assert_int_equal(fetched->region_count, 2);
	expect("measured", 1, 1, 1);
	expect_faults("cut", 0, 0, 1);
}

static void *leave_one_open(void *unused)
{
	call("job", 1);
	tt_region_begin("left open");
	return unused;
}

TEST(threads_are_summed_or_apart)
{
	in_thread(leave_one_open);
	in_thread(leave_one_open);
	call("job", 4);
	fetch(0);
	expect("job", 3, 6, 6);
	expect_faults("left open", 0, 2, 0);
	fetch(TT_REGIONS_EACH_THREAD);
	assert_int_equal(fetched->region_count, 5);
	size_t own = 0;
	for (size_t i = 0; i < 3; i++) {
		const struct tt_region *row = &fetched->regions[i];
		own += row->thread == gettid();
		assert_int_equal(row->process, getpid());
		assert_int_equal(row->counts[0].inclusive / UNIT, row->thread == gettid() ? 4 : 1);
	}
	assert_int_equal(own, 1);
}

static void call_numbered(int count)
{
	for (int i = 0; i < count; i++) {
		char name[16];
		(void)snprintf(name, sizeof(name), "%d", i);
		call(name, 0);
	}
}

static void *use_many_names(void *unused)
{
	call_numbered(500);
	return unused;
}

static size_t open_descriptors(void)
{
	size_t count = 0;
	DIR *directory = opendir("/proc/self/fd");
	while (directory && readdir(directory))
		count++;
	if (directory)
		closedir(directory);
	return count;
}

TEST(ended_threads_use_up_nothing)
{
	assert_ok(tt_regions_start("task-clock"));
	size_t before = open_descriptors();
	const size_t threads = TT_REGION_ACCOUNTS_MAX / 500 + 10;
	for (size_t i = 0; i < threads; i++)
		in_thread(use_many_names);
	assert_int_equal(open_descriptors(), before);
	fetch(0);
	assert_int_equal(fetched->without_room, 0);
	assert_int_equal(fetched->region_count, 500);
	for (size_t i = 0; i < fetched->region_count; i++)
		assert_int_equal(fetched->regions[i].calls, threads);
}

TEST(calls_past_a_limit_are_counted)
{
	char name[TT_REGION_NAME_MAX + 2] = "";
	memset(name, 'x', TT_REGION_NAME_MAX + 1);
	call(name, 0);
	call(name + 1, 0);
	call("", 0);
	call(NULL, 0);
	for (int i = 0; i < TT_REGION_DEPTH_MAX + 5; i++)
		tt_region_begin("deep");
	for (int i = 0; i < TT_REGION_DEPTH_MAX + 5; i++)
		tt_region_end("deep");
	call_numbered(TT_REGION_ACCOUNTS_MAX);
	fetch(0);
	assert_int_equal(fetched->badly_named, 3);
	assert_int_equal(fetched->too_deep, 5);
	assert_int_equal(fetched->without_room, 2);
	assert_int_equal(find(name + 1)->calls, 1);
	assert_int_equal(find("deep")->calls, TT_REGION_DEPTH_MAX);
	expect_faults("deep", 0, 0, 0);
}

TEST(an_event_that_cannot_be_counted_says_so)
{
	assert_ok(tt_regions_start("page-faults,context-switches:u"));
	errno = EDOM;
	call("quick", 0);
	assert_int_equal(errno, EDOM);
	call("job", 2);
	struct tt_error *error = tt_regions_start("no-such-event");
	assert_non_null(error);
	tt_error_free(error);
	fetch(0);
	expect("job", 1, 2, 2);
	assert_int_equal(find("job")->counts[1].state, TT_COUNT_UNAVAILABLE);
	assert_non_null(fetched->events[1].failure);
}

/* Each pair is inclusive and exclusive. */
static struct tt_region_count count_when_shared(uint64_t running, uint64_t running_alone)
{
	const uint64_t measures[] = {1000, 400, 60,	 running_alone / 10,
				     1000, 400, running, running_alone};
	struct tt_book book = {0};
	assert_ok(tt_book_create(&book, "page-faults", false));
	struct tt_account *account = tt_book_claim(&book, "job");
	account->figures[TT_FIGURE_CALLS] = 1;
	memcpy(account->figures + TT_FIGURE_MEASURES, measures, sizeof(measures));
	tt_regions_free(TT_TAKE(fetched));
	assert_ok(tt_book_read(&book, 0, &fetched));
	tt_book_close(&book);
	return find("job")->counts[0];
}

TEST(counts_are_scaled_where_events_took_turns)
{
	struct tt_region_count count = count_when_shared(250, 100);
	assert_int_equal(count.inclusive, 240);
	assert_int_equal(count.exclusive, 40);
	assert_true(count.coverage == 0.25);
	assert_int_equal(count_when_shared(250, 0).exclusive, 96);
	assert_int_equal(count_when_shared(0, 0).state, TT_COUNT_NOT_COUNTED);
}

static bool child_starts_afresh(void)
{
	struct tt_regions *own;
	if (!tt_regions_fetch(0, &own) || tt_regions_start("page-faults"))
		return false;
	call("job", 2);
	tt_region_end("around");
	return !tt_regions_fetch(0, &own) && own->region_count == 1 && own->regions->calls == 1 &&
	       own->regions->counts->inclusive / UNIT == 2;
}

TEST(a_child_inherits_no_totals)
{
	call("job", 1);
	tt_region_begin("around");
	pid_t child = fork();
	if (!child)
		_exit(!child_starts_afresh());
	int status;
	waitpid(child, &status, 0);
	tt_region_end("around");
	assert_int_equal(status, 0);
	fetch(0);
	expect("job", 1, 1, 1);
	expect_faults("around", 0, 0, 0);
}

static int start(__attribute__((unused)) void **state)
{
	assert_ok(tt_regions_start("page-faults"));
	return 0;
}

static int stop(__attribute__((unused)) void **state)
{
	tt_regions_stop();
	tt_regions_free(TT_TAKE(fetched));
	return 0;
}

#define MEASURED(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		MEASURED(nested_and_recursive_calls_count_once),
		MEASURED(names_are_their_text),
		MEASURED(unbalanced_ends_spoil_nothing_else),
		MEASURED(measuring_starts_and_stops_within_regions),
		MEASURED(threads_are_summed_or_apart),
		MEASURED(ended_threads_use_up_nothing),
		MEASURED(calls_past_a_limit_are_counted),
		MEASURED(an_event_that_cannot_be_counted_says_so),
		MEASURED(counts_are_scaled_where_events_took_turns),
		MEASURED(a_child_inherits_no_totals),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
