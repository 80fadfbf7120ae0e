/* Event-Based Branches among other events, threads and processes. docs/ebb.md lists the
 * scenarios. */
#include "ebb.h"

#if TT_ARCH_HAS_EBB

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>

static struct perf_event_attr ebb_cycles(unsigned taken)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
				       .config = PERF_COUNT_HW_CPU_CYCLES,
				       .exclude_kernel = 1,
				       .sample_period = 1000,
				       .sample_type = PERF_SAMPLE_IP,
				       .inherit = 1,
				       .enable_on_exec = 1};
	unsigned pmc;
	assert_ok(tt_ebb_event_place(&attr, "cycles", taken, &pmc));
	return attr;
}

static int errno_of_open(struct perf_event_attr attr, int leader)
{
	TT_AUTO_CLOSE int fd = tt_perf_open(&attr, 0, -1, leader);
	return fd < 0 ? errno : 0;
}

#define assert_refused(valid, change, leader)                           \
	do {                                                            \
		struct perf_event_attr attr_ = (valid);                 \
		assert_int_equal(errno_of_open(attr_, leader), 0);      \
		attr_.change;                                           \
		assert_int_equal(errno_of_open(attr_, leader), EINVAL); \
	} while (0)

TEST(event_attributes)
{
	struct perf_event_attr leader = ebb_cycles(0), member = ebb_cycles(1);
	assert_refused(leader, pinned = 0, -1);
	assert_refused(leader, exclusive = 0, -1);
	assert_refused(leader, inherit = 1, -1);
	assert_refused(leader, freq = 1, -1);
	assert_refused(leader, sample_period = 1000, -1);
	assert_refused(leader, sample_type = PERF_SAMPLE_IP, -1);
	assert_refused(leader, enable_on_exec = 1, -1);
	assert_refused(leader, config &= ~UINT64_C(0xf0000), -1);
	TT_AUTO_CLOSE int fd = tt_perf_open(&leader, 0, -1, -1);
	member.pinned = member.exclusive = 0;
	assert_refused(member, pinned = 1, fd);
	assert_refused(member, exclusive = 1, fd);
	assert_refused(member, config &= INT64_MAX, fd);
}

TEST(close_clears_pmcc)
{
	struct watch *watch = start("cycles", PERIOD, NULL);
	assert_true(await_calls(watch, 1));
	assert_true(pmu_is_writable());
	stop(watch);
	assert_false(pmu_is_writable());
	assert_int_equal(TT_SPR_READ(TT_SPR_BESCR) & TT_BESCR_PME, 0);
}

TEST(a_callback_may_close_its_event)
{
	struct watch *watch = start("cycles", 10 * PERIOD, stop);
	spin(100 * PERIOD);
	assert_int_equal(watch->calls, 1);
	assert_false(pmu_is_writable());
}

static void on_thread(void *(*body)(void *), struct watch *watch)
{
	pthread_t thread;
	void *result = NULL;
	assert_int_equal(pthread_create(&thread, NULL, body, watch), 0);
	assert_int_equal(pthread_join(thread, &result), 0);
	assert_ptr_equal(result, watch);
}

static uint64_t calls_at_close;

static void *close_from_afar(void *context)
{
	struct watch *watch = context;
	TT_CLEANUP(tt_error_freep) struct tt_error *error = tt_overflow_freeze(watch->overflow);
	stop(watch);
	calls_at_close = watch->calls;
	return error && tt_error_kind(error) == TT_ERR_ARGUMENT ? watch : NULL;
}

TEST(another_thread_may_close_but_not_freeze)
{
	struct watch *watch = start("cycles", PERIOD, NULL);
	struct watch *other = start("cycles", PERIOD, NULL);
	on_thread(close_from_afar, watch);
	assert_true(await_calls(other, 5));
	assert_int_equal(watch->calls, calls_at_close);
	stop(other);
	assert_false(pmu_is_writable());
}

static void *take_callbacks(void *context)
{
	struct watch *watch = context;
	bool done = !open_watch(watch, "r1001e", PERIOD, 0) &&
		    !tt_overflow_enable(watch->overflow) && await_calls(watch, 50);
	return done ? watch : NULL;
}

static int open_descriptors(void)
{
	int count = 0;
	for (int fd = 0; fd < 64; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

TEST(each_thread_has_its_own_counters_and_may_end_with_them_open)
{
	struct watch *mine = start("r1001e", PERIOD, NULL);
	int descriptors = open_descriptors();
	on_thread(take_callbacks, &watches[1]);
	stop(&watches[1]);
	assert_int_equal(open_descriptors(), descriptors);
	assert_true(await_calls(mine, 5));
}

static bool starts_clean(void)
{
	bool clean = !TT_SPR_READ(TT_SPR_BESCR) && !TT_SPR_READ(TT_SPR_EBBHR) &&
		     !TT_SPR_READ(TT_SPR_EBBRR) && !pmu_is_writable();
	uint64_t calls = watches->calls, count;
	tt_error_free(tt_overflow_count(watches->overflow, &count));
	tt_error_free(tt_overflow_disable(watches->overflow));
	stop(watches);
	return clean && take_callbacks(&watches[1]) && watches->calls == calls;
}

TEST(fork_cleanup)
{
	struct watch *watch = start("r1001e", PERIOD, NULL);
	assert_true(await_calls(watch, 1));
	assert_succeeds(spawn(starts_clean));
	assert_true(await_calls(watch, 5));
}

static _Atomic pid_t forked = -1;

static void fork_once(struct watch *watch)
{
	if (watch->calls == 1)
		forked = fork();
}

TEST(a_child_forked_by_a_callback_returns_from_it)
{
	start("cycles", 10 * PERIOD, fork_once);
	spin(100 * PERIOD);
	if (!forked)
		_exit(watches->calls != 1);
	assert_succeeds(forked);
	assert_true(await_calls(watches, 2));
}

static void yield(struct watch *watch)
{
	(void)watch;
	sched_yield();
}

static bool compete(void)
{
	watches->action = yield;
	return take_callbacks(watches) && stats_of(watches->overflow).callbacks >= 50;
}

TEST(multi_ebb_procs)
{
	pid_t children[4];
	for (size_t i = 0; i < TT_COUNT(children); i++)
		children[i] = spawn(compete);
	for (size_t i = 0; i < TT_COUNT(children); i++)
		assert_succeeds(children[i]);
}

static int parents_end, childs_end;

static bool send_turn(int end)
{
	return write(end, "", 1) == 1;
}

static bool await_turn(int end)
{
	return read(end, &(char){0}, 1) == 1;
}

static pid_t spawn_connected(bool (*body)(void))
{
	int ends[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	parents_end = ends[0];
	childs_end = ends[1];
	pid_t child = spawn(body);
	close(childs_end);
	return child;
}

static bool work_unprepared(void)
{
	if (!await_turn(childs_end))
		return false;
	tt_pmc_write(0, TT_PMC_OVERFLOW - PERIOD);
	spin(10 * PERIOD);
	return tt_pmc_read(0) >= TT_PMC_OVERFLOW;
}

TEST(ebb_on_child)
{
	pid_t child = spawn_connected(work_unprepared);
	struct perf_event_attr attr = ebb_cycles(0);
	TT_AUTO_CLOSE int fd = tt_perf_open(&attr, child, -1, -1);
	assert_int_equal(tt_ebb_leader_enable(fd), 0);
	assert_true(send_turn(parents_end));
	assert_succeeds(child);
	close(parents_end);
}

static void accept_parents_event(void)
{
	struct tt_overflow_invitation invitation;
	assert_ok(open_watch(watches, "cycles", PERIOD, TT_OVERFLOW_FROM_PARENT));
	assert_fails(open_watch(&watches[1], "cycles", PERIOD, 0), TT_ERR_LIMIT, "only one");
	assert_fails(tt_overflow_enable(watches->overflow), TT_ERR_REFUSED, "has not enabled");
	assert_ok(tt_overflow_invite(watches->overflow, &invitation));
	assert_int_equal(write(childs_end, &invitation, sizeof(invitation)), sizeof(invitation));
	assert_true(await_turn(childs_end));
	assert_ok(tt_overflow_enable(watches->overflow));
	assert_true(await_calls(watches, 20));
}

static pid_t spawn_with_event(bool (*body)(void))
{
	pid_t child = spawn_connected(body);
	struct tt_overflow_invitation invitation;
	assert_int_equal(read(parents_end, &invitation, sizeof(invitation)), sizeof(invitation));
	assert_ok(tt_overflow_open_invited(&invitation, &watches->overflow));
	assert_ok(tt_overflow_enable(watches->overflow));
	assert_true(send_turn(parents_end));
	return child;
}

static bool outlive_the_parents_event(void)
{
	uint64_t count;
	accept_parents_event();
	assert_ok(tt_overflow_freeze(watches->overflow));
	assert_true(send_turn(childs_end) && await_turn(childs_end));
	assert_fails(tt_overflow_count(watches->overflow, &count), TT_ERR_REFUSED, "the PMU");
	stop(watches);
	return true;
}

TEST(a_willing_child_gets_errors_before_and_after_its_parents_event)
{
	pid_t child = spawn_with_event(outlive_the_parents_event);
	assert_true(await_turn(parents_end));
	stop(watches);
	assert_true(send_turn(parents_end));
	assert_succeeds(child);
	close(parents_end);
}

/* QEMU counts kernel mode, and an overflow inside exec would branch in the new program. */
static bool exec_self(void)
{
	assert_ok(tt_overflow_set_period(watches->overflow, NEVER));
	return execl("/proc/self/exe", "ebb_sharing_test", "after-exec", NULL) == 0;
}

static bool exec_with_own_event(void)
{
	return take_callbacks(watches) && exec_self();
}

static bool exec_with_parents_event(void)
{
	accept_parents_event();
	return exec_self();
}

TEST(exec_ends_an_event_whoever_opened_it)
{
	assert_succeeds(spawn(exec_with_own_event));
	assert_succeeds(spawn_with_event(exec_with_parents_event));
	close(parents_end);
}

enum rival {
	ON_TASK = 0,
	ON_CPU = 1,
	PINNED = 2,
};

static int open_rival(int kind)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_RAW,
				       .config = 0x1001e,
				       .exclude_kernel = 1,
				       .pinned = (kind & PINNED) != 0,
				       .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING};
	int fd = kind & ON_CPU ? tt_perf_open(&attr, -1, sched_getcpu(), -1)
			       : tt_perf_open(&attr, 0, -1, -1);
	if (fd < 0 && errno == EACCES) {
		print_message("a CPU-wide event needs privilege\n");
		skip();
	}
	assert_true(fd >= 0);
	return fd;
}

static uint64_t time_running(int rival)
{
	uint64_t values[2];
	assert_int_equal(read(rival, values, sizeof(values)), sizeof(values));
	return values[1];
}

static void assert_keeps_off(const struct watch *watch, int rival)
{
	uint64_t before = time_running(rival);
	assert_true(await_calls(watch, 10));
	assert_int_equal(time_running(rival), before);
}

static void assert_displaces(int kind)
{
	TT_AUTO_CLOSE int rival = open_rival(kind);
	assert_true(time_running(rival) > 0);
	assert_keeps_off(start("cycles", PERIOD, NULL), rival);
}

static void assert_waits_for(int kind)
{
	int rival = open_rival(kind);
	assert_ok(open_watch(watches, "cycles", PERIOD, 0));
	struct tt_error *error = tt_overflow_enable(watches->overflow);
	close(rival);
	assert_fails(error, TT_ERR_REFUSED, "cannot get the PMU");
	assert_ok(tt_overflow_enable(watches->overflow));
	assert_true(await_calls(watches, 3));
}

TEST(cpu_event_vs_ebb)
{
	assert_displaces(ON_CPU);
}

TEST(task_event_vs_ebb)
{
	assert_displaces(ON_TASK);
}

TEST(ebb_vs_cpu_event)
{
	/* QEMU counts in the kernel too, and an overflow while the open reschedules the PMU derails
	 * it. */
	struct watch *watch = start("cycles", NEVER, NULL);
	TT_AUTO_CLOSE int rival = open_rival(ON_CPU);
	assert_ok(tt_overflow_set_period(watch->overflow, PERIOD));
	assert_keeps_off(watch, rival);
}

TEST(cpu_event_pinned_vs_ebb)
{
	assert_waits_for(ON_CPU | PINNED);
}

TEST(task_event_pinned_vs_ebb)
{
	assert_waits_for(ON_TASK | PINNED);
}

TEST(losing_the_pmu_later_is_an_error)
{
	struct watch *watch = start("cycles", NEVER, NULL);
	int rival = open_rival(ON_CPU | PINNED);
	usleep(1000);
	close(rival);
	assert_fails(tt_overflow_set_period(watch->overflow, PERIOD), TT_ERR_REFUSED, "the PMU");
	assert_ok(tt_overflow_disable(watch->overflow));
	assert_ok(tt_overflow_enable(watch->overflow));
	assert_ok(tt_overflow_set_period(watch->overflow, PERIOD));
	assert_true(await_calls(watch, 3));
}

int main(int argc, __attribute__((unused)) char **argv)
{
	if (argc > 1) /* From exec_self. */
		return pmu_is_writable();
	cpu_set_t one = {0};
	CPU_SET((size_t)sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		return 1;
	const struct CMUnitTest tests[] = {
		EBB_TEST(event_attributes),
		EBB_TEST(close_clears_pmcc),
		EBB_TEST(a_callback_may_close_its_event),
		EBB_TEST(another_thread_may_close_but_not_freeze),
		EBB_TEST(each_thread_has_its_own_counters_and_may_end_with_them_open),
		EBB_TEST(fork_cleanup),
		EBB_TEST(a_child_forked_by_a_callback_returns_from_it),
		EBB_TEST(multi_ebb_procs),
		EBB_TEST(ebb_on_child),
		EBB_TEST(a_willing_child_gets_errors_before_and_after_its_parents_event),
		EBB_TEST(exec_ends_an_event_whoever_opened_it),
		EBB_TEST(cpu_event_vs_ebb),
		EBB_TEST(task_event_vs_ebb),
		EBB_TEST(ebb_vs_cpu_event),
		EBB_TEST(cpu_event_pinned_vs_ebb),
		EBB_TEST(task_event_pinned_vs_ebb),
		EBB_TEST(losing_the_pmu_later_is_an_error),
	};
	return RUN_EBB_TESTS(tests);
}

#endif
