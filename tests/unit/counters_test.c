/* Software events against getrusage. cli/test_counters.py runs this again without privileges, and
 * with perf_event_open refused. */
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>

#include "count/set.h"
#include "unit.h"

#define EVENTS "voluntary-switches,involuntary-switches,context-switches,page-faults"

enum {
	VOLUNTARY,
	INVOLUNTARY,
	SWITCHES,
	FAULTS,
	EVENT_COUNT,
	NAPS = 40,
	PAGES = 300,
	HOPS = 10,
};

static void *work(void *unused)
{
	for (int i = 0; i < NAPS; i++) {
		/* A short sleep may be over before it begins. */
		struct rusage before, after;
		getrusage(RUSAGE_THREAD, &before);
		do {
			usleep(100);
			getrusage(RUSAGE_THREAD, &after);
		} while (after.ru_nvcsw == before.ru_nvcsw);
		sched_yield();
	}
	/* These faults are taken in kernel mode. */
	size_t page = (size_t)getpagesize();
	for (int i = 0; i < PAGES; i++)
		munmap(mmap(NULL, page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
			    0),
		       page);
	return unused;
}

static void in_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, function, argument), 0);
	pthread_join(thread, NULL);
}

static void work_three_ways(void)
{
	work(NULL);
	in_thread(work, NULL);
	pid_t child = fork();
	if (!child)
		_exit(work(NULL) != NULL);
	waitpid(child, NULL, 0);
}

static bool perf_allowed(void)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1};
	TT_AUTO_CLOSE int fd = tt_perf_open(&attr, 0, -1, -1);
	return fd >= 0;
}

static struct tt_counters *started(const char *events, uint32_t scope, pid_t id)
{
	struct tt_counters *set = NULL;
	assert_ok(tt_counters_open(
		events, &(struct tt_counters_opts){sizeof(struct tt_counters_opts), scope, id},
		&set));
	assert_ok(tt_counters_enable(set));
	return set;
}

static void assert_fails(struct tt_error *error, const char *words)
{
	assert_non_null(error);
	if (!strstr(tt_error_cause(error), words) || !*tt_error_remedy(error))
		fail_msg("%s", tt_error_cause(error));
	tt_error_free(error);
}

static struct tt_tally usage_of(uint32_t scope)
{
	struct tt_tally tally = {0};
	struct rusage usage;
	getrusage(scope == TT_SCOPE_THREAD ? RUSAGE_THREAD : RUSAGE_SELF, &usage);
	tt_tally_add_usage(&tally, &usage);
	if (scope == TT_SCOPE_PROCESS && getrusage(RUSAGE_CHILDREN, &usage) == 0)
		tt_tally_add_usage(&tally, &usage);
	return tally;
}

/* Each read lies between two of getrusage, which agree unless something came between them. */
static void assert_matches_usage(const char *events, uint32_t scope, size_t count)
{
	TT_CLEANUP(tt_counters_closep) struct tt_counters *set = started(events, scope, 0);
	struct tt_tally before[2], after[2];
	uint64_t values[2][EVENT_COUNT + 1];
	for (int i = 0; i < 2; i++) {
		work_three_ways();
		before[i] = usage_of(scope);
		assert_ok(tt_counters_read(set, values[i]));
		after[i] = usage_of(scope);
	}
	for (size_t i = 0; i < count; i++) {
		enum tt_quantity quantity = set->slots.items[i].quantity;
		assert_in_range(
			values[1][i] - values[0][i],
			tt_tally_get(&before[1], quantity) - tt_tally_get(&after[0], quantity),
			tt_tally_get(&after[1], quantity) - tt_tally_get(&before[0], quantity));
	}
	assert_true(values[0][VOLUNTARY] >= NAPS);
	assert_int_equal(values[1][SWITCHES], values[1][VOLUNTARY] + values[1][INVOLUNTARY]);
}

TEST(own_counts_match_getrusage)
{
	assert_matches_usage(EVENTS, TT_SCOPE_THREAD, EVENT_COUNT);
	assert_matches_usage(EVENTS ",task-clock", TT_SCOPE_THREAD, EVENT_COUNT);
	assert_matches_usage("voluntary-switches,involuntary-switches,cs,task-clock",
			     TT_SCOPE_THREAD, FAULTS);
	assert_matches_usage(EVENTS, TT_SCOPE_PROCESS, EVENT_COUNT);
}

TEST(the_clock_rises_with_work_and_not_with_sleep)
{
	TT_CLEANUP(tt_counters_closep)
	struct tt_counters *set = started("cs,task-clock", TT_SCOPE_THREAD, 0);
	uint64_t start = tt_now(), last[2] = {0}, now[2];
	assert_ok(tt_counters_reset(set));
	uint64_t slept = 0;
	for (int i = 0; i < 200000; i++) {
		if (i % 20000 == 0) {
			usleep(10000);
			slept += 5 * TT_MILLISECOND;
		}
		assert_ok(tt_counters_read(set, now));
		assert_true(now[0] >= last[0] && now[1] >= last[1]);
		memcpy(last, now, sizeof(now));
	}
	/* No read takes less than a nanosecond. */
	assert_in_range(now[1], 200000, tt_now() - start - slept);
}

TEST(a_disabled_set_stands_still)
{
	for (uint32_t scope = TT_SCOPE_THREAD; scope <= TT_SCOPE_PROCESS; scope++) {
		TT_CLEANUP(tt_counters_closep)
		struct tt_counters *set = started(
			perf_allowed() ? "cs,task-clock,faults:u" : "cs,task-clock", scope, 0);
		uint64_t held[3] = {0}, now[3] = {0};
		work(NULL);
		assert_ok(tt_counters_disable(set));
		assert_ok(tt_counters_read(set, held));
		work_three_ways();
		assert_ok(tt_counters_read(set, now));
		assert_memory_equal(now, held, sizeof(now));
		assert_ok(tt_counters_enable(set));
		assert_ok(tt_counters_read(set, now));
		assert_in_range(now[0], held[0], held[0] + NAPS - 1);
		assert_ok(tt_counters_disable(set));
		assert_ok(tt_counters_reset(set));
		assert_ok(tt_counters_read(set, now));
		assert_int_equal(now[0] | now[1] | now[2], 0);
	}
}

static void *read_elsewhere(void *set)
{
	uint64_t values[2] = {0};
	assert_ok(tt_counters_read(set, values));
	assert_true(values[0] >= NAPS && values[1] > 0);
	return NULL;
}

static void *open_and_end(void *out)
{
	*(struct tt_counters **)out = started("cs,task-clock", TT_SCOPE_THREAD, 0);
	return NULL;
}

TEST(a_set_outlives_its_thread_and_a_fork)
{
	TT_CLEANUP(tt_counters_closep)
	struct tt_counters *set = started("cs,task-clock", TT_SCOPE_THREAD, 0);
	work(NULL);
	in_thread(read_elsewhere, set);
	uint64_t values[2];
	pid_t child = fork();
	if (!child) {
		struct tt_error *error = tt_counters_read(set, values);
		tt_counters_close(set);
		_exit(!error || !strstr(tt_error_cause(error), "before a fork"));
	}
	int status = -1;
	waitpid(child, &status, 0);
	assert_int_equal(status, 0);
	read_elsewhere(set);

	TT_CLEANUP(tt_counters_closep) struct tt_counters *left = NULL;
	in_thread(open_and_end, &left);
	/* The kernel lets go of a thread a little after its join. */
	while (tt_thread_describe(left->target.id, &(struct tt_task){0}))
		usleep(1000);
	assert_fails(tt_counters_read(left, values), "has ended");
}

static bool hop(void)
{
	cpu_set_t allowed, others;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int i = 0; i < HOPS && CPU_COUNT(&allowed) > 1; i++) {
		others = allowed;
		CPU_CLR((size_t)sched_getcpu(), &others);
		sched_setaffinity(0, sizeof(others), &others);
		sched_setaffinity(0, sizeof(allowed), &allowed);
	}
	return CPU_COUNT(&allowed) > 1;
}

TEST(migrations_are_counted)
{
	if (!hop() || access("/proc/self/sched", R_OK))
		skip();
	for (uint32_t scope = TT_SCOPE_THREAD;
	     scope <= (perf_allowed() ? TT_SCOPE_PROCESS : TT_SCOPE_THREAD); scope++) {
		TT_CLEANUP(tt_counters_closep)
		struct tt_counters *set = started("migrations,cs", scope, 0);
		uint64_t values[2];
		hop();
		assert_ok(tt_counters_read(set, values));
		assert_in_range(values[0], HOPS - 1, 2 * values[1]);
	}
}

/* A process that works each time it is continued. */
static pid_t stopped_worker(void)
{
	pid_t child = fork();
	if (!child) {
		(void)raise(SIGSTOP);
		work(NULL);
		(void)raise(SIGSTOP);
		work_three_ways();
		(void)raise(SIGSTOP);
		_exit(0);
	}
	return child;
}

static void await_stop(pid_t child)
{
	waitpid(child, NULL, WUNTRACED);
	/* The parent hears of the stop just before the child leaves its CPU. */
	usleep(50000);
}

TEST(another_process_is_counted_or_says_why_not)
{
	pid_t child = stopped_worker();
	await_stop(child);
	TT_CLEANUP(tt_counters_closep)
	struct tt_counters *process = started(EVENTS, TT_SCOPE_PROCESS, child);
	TT_CLEANUP(tt_counters_closep)
	struct tt_counters *thread = started(EVENTS, TT_SCOPE_THREAD, child);
	struct tt_tally before = {0}, after = {0};
	assert_true(tt_thread_tally(child, TT_SWITCHES | TT_FAULTS, &before));
	kill(child, SIGCONT);
	await_stop(child);
	assert_true(tt_thread_tally(child, TT_SWITCHES | TT_FAULTS, &after));
	uint64_t values[2][EVENT_COUNT];
	struct tt_count counts[EVENT_COUNT];
	assert_ok(tt_counters_read(process, values[0]));
	assert_ok(tt_counters_read(thread, values[1]));
	kill(child, SIGCONT);
	await_stop(child);
	assert_ok(tt_counters_read_counts(process, counts));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(values[i][SWITCHES], after.voluntary + after.involuntary -
							      before.voluntary -
							      before.involuntary);
		assert_int_equal(values[i][SWITCHES],
				 values[i][VOLUNTARY] + values[i][INVOLUNTARY]);
		assert_true(values[i][VOLUNTARY] >= NAPS);
		assert_int_equal(values[i][FAULTS],
				 after.minor + after.major - before.minor - before.major);
	}
	assert_true(counts[FAULTS].value >= 4 * (uint64_t)PAGES);
	if (perf_allowed())
		assert_true(counts[VOLUNTARY].value >= 4 * (uint64_t)NAPS);
	else
		assert_int_equal(counts[VOLUNTARY].state, TT_COUNT_UNAVAILABLE);
}

static int work_with_an_orphan(void)
{
	int ends[2];
	if (pipe(ends))
		return 1;
	if (!fork())
		_exit(!fork() && work(NULL));
	close(ends[1]);
	work_three_ways();
	return (int)read(ends[0], ends, 1);
}

TEST(a_run_counts_threads_children_and_orphans)
{
	char *argv[] = {(char[]){"/proc/self/exe"}, (char[]){"work"}, NULL};
	for (uint64_t totals = 0; totals <= TT_RUN_TOTALS_ONLY; totals += TT_RUN_TOTALS_ONLY) {
		struct tt_run *run = NULL;
		struct tt_run_opts opts = {sizeof(opts), TT_RUN_STAND_IN | TT_RUN_SILENT | totals};
		assert_ok(tt_run_prepare(argv, EVENTS, &opts, &run));
		assert_ok(tt_run_start(run));
		uint64_t last = 0, values[EVENT_COUNT];
		while (!tt_run_wait(run, totals ? UINT64_MAX : 3 * TT_MILLISECOND)) {
			assert_ok(tt_counters_read(tt_run_counters(run), values));
			assert_true(values[SWITCHES] >= last);
			last = values[SWITCHES];
		}
		assert_int_equal(tt_run_wait(run, 0)->wait_status, 0);
		assert_ok(tt_counters_read(tt_run_counters(run), values));
		tt_run_close(run);
		assert_true(values[VOLUNTARY] >= 4 * (uint64_t)NAPS);
		assert_true(values[FAULTS] >= 4 * (uint64_t)PAGES);
		assert_int_equal(values[SWITCHES], values[VOLUNTARY] + values[INVOLUNTARY]);
		while (wait(NULL) > 0)
			continue;
	}
}

TEST(a_cpu_is_counted_or_refused)
{
	struct tt_counters_opts opts = {sizeof(opts), TT_SCOPE_CPU, sched_getcpu()};
	TT_CLEANUP(tt_counters_closep) struct tt_counters *set = NULL;
	struct tt_error *error = tt_counters_open(EVENTS, &opts, &set);
	if (error) {
		assert_fails(error, "refuses");
		return;
	}
	cpu_set_t allowed, one = {0};
	sched_getaffinity(0, sizeof(allowed), &allowed);
	CPU_SET((size_t)opts.id, &one);
	sched_setaffinity(0, sizeof(one), &one);
	uint64_t values[EVENT_COUNT];
	assert_ok(tt_counters_enable(set));
	work(NULL);
	assert_ok(tt_counters_read(set, values));
	sched_setaffinity(0, sizeof(allowed), &allowed);
	assert_true(values[VOLUNTARY] >= NAPS);
	assert_int_equal(values[SWITCHES], values[VOLUNTARY] + values[INVOLUNTARY]);
}

TEST(a_software_group_reads_alike_both_ways)
{
	if (!perf_allowed())
		skip();
	static const char *const lists[] = {"faults:u", "alignment-faults,minor-faults:u,faults:u"};
	for (size_t i = 0; i < TT_COUNT(lists); i++) {
		TT_CLEANUP(tt_counters_closep)
		struct tt_counters *set = started(lists[i], TT_SCOPE_THREAD, 0);
		size_t last = tt_counters_size(set) - 1, size = PAGES * (size_t)getpagesize();
		char *pages = mmap(NULL, 2 * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		madvise(pages, 2 * size, MADV_NOHUGEPAGE);
		memset(pages, 1, size);
		assert_ok(tt_counters_reset(set));
		memset(pages + size, 1, size);
		uint64_t values[3];
		struct tt_count counts[3];
		assert_ok(tt_counters_read(set, values));
		assert_ok(tt_counters_read_counts(set, counts));
		munmap(pages, 2 * size);
		assert_in_range(values[last], PAGES, 2 * PAGES - 1);
		for (size_t event = 0; event <= last; event++)
			assert_in_range(counts[event].value - values[event], 0, 20);
	}
}

TEST(what_cannot_be_counted_is_refused)
{
	struct tt_counters *set = NULL;
	assert_fails(tt_counters_open("cs:u", NULL, &set), "always be 0");
	assert_fails(tt_counters_open("task-clock:k", NULL, &set), "every mode");
	struct tt_counters_opts opts = {sizeof(opts), TT_SCOPE_PROCESS, INT32_MAX};
	assert_fails(tt_counters_open("cs", &opts, &set), "no process");
	opts.scope = TT_SCOPE_CPU;
	assert_fails(tt_counters_open("cs", &opts, &set), "not online");
}

int main(int argc, __attribute__((unused)) char **argv)
{
	if (argc > 1)
		_exit(work_with_an_orphan());
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(own_counts_match_getrusage),
		cmocka_unit_test(the_clock_rises_with_work_and_not_with_sleep),
		cmocka_unit_test(a_disabled_set_stands_still),
		cmocka_unit_test(a_set_outlives_its_thread_and_a_fork),
		cmocka_unit_test(migrations_are_counted),
		cmocka_unit_test(another_process_is_counted_or_says_why_not),
		cmocka_unit_test(a_run_counts_threads_children_and_orphans),
		cmocka_unit_test(a_cpu_is_counted_or_refused),
		cmocka_unit_test(a_software_group_reads_alike_both_ways),
		cmocka_unit_test(what_cannot_be_counted_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
