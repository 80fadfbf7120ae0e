/* Three scenarios, each on every way of delivery.
 * TICKTALLY_RACE_CALLBACKS sets the length of the race. An argument, such as 'race*', picks tests.
 */
#include "overflows.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "ebb_support.h"

struct way {
	enum tt_overflow_delivery delivery;
	const char *event, *race_event;
	uint64_t child_period;
	uint64_t race_callbacks;
	void (*cause)(size_t events); /* At least that many. */
	void (*while_waiting)(void);  /* Runs in every wait loop and never in a callback, if set. */
};

enum {
	CHILD_CALLBACKS = 20,
	BACK_TO_BACK_PERIOD = 5,
	BACK_TO_BACK_CALLBACKS = 50,
	SWEEP_START = 400,
	SWEEP_WIDTH = 200,
	STEP = 100, /* Events for each turn of a wait loop. */
	STALL_SECONDS = 20,
};

struct run {
	const struct way *way;
	uint64_t wanted;
	_Atomic uint64_t callbacks;
};

static struct tt_overflow *open_for(struct run *run, const char *event, uint64_t period,
				    tt_overflow_fn *callback, uint64_t flags)
{
	struct tt_overflow_opts opts = {sizeof(opts), run->way->delivery, .flags = flags};
	struct tt_overflow *overflow = NULL;
	require_ok(tt_overflow_open(event, period, callback, run, &opts, &overflow));
	require(tt_overflow_delivery(overflow) == run->way->delivery);
	return overflow;
}

static void take_turn(const struct way *way, bool yield)
{
	way->cause(STEP);
	if (yield)
		sched_yield();
	if (way->while_waiting)
		way->while_waiting();
}

/* False if delivery stalls. */
static bool wait_for_callbacks(struct run *run, bool yield)
{
	uint64_t seen = 0, progress = tt_now();
	while (run->callbacks < run->wanted) {
		take_turn(run->way, yield);
		if (seen != run->callbacks) {
			seen = run->callbacks;
			progress = tt_now();
		} else if (tt_now() - progress > STALL_SECONDS * TT_SECOND) {
			return false;
		}
	}
	return true;
}

static void count_callback(const struct tt_overflow_info *info, void *context)
{
	struct run *run = context;
	require(info->address);
	run->callbacks++;
}

static void be_willing(const struct way *way, int from_parent, int to_parent)
{
	struct run run = {way, CHILD_CALLBACKS};
	struct tt_overflow *overflow = open_for(&run, way->event, way->child_period, count_callback,
						TT_OVERFLOW_FROM_PARENT);
	struct tt_overflow_invitation invitation;
	char go;
	require_ok(tt_overflow_invite(overflow, &invitation));
	require(write(to_parent, &invitation, sizeof(invitation)) == sizeof(invitation));
	require(read(from_parent, &go, 1) == 1);
	require_ok(tt_overflow_enable(overflow));
	require(wait_for_callbacks(&run, false));
	require(stats_of(overflow).callbacks >= CHILD_CALLBACKS);
	tt_overflow_close(overflow);
	report_kicks();
	_exit(0);
}

static void willing_child(void **state)
{
	int down[2], up[2];
	assert_int_equal(pipe(down) | pipe(up), 0);
	pid_t child = fork();
	close(child ? down[0] : down[1]);
	close(child ? up[1] : up[0]);
	if (!child)
		be_willing(*state, down[0], up[1]);
	struct tt_overflow_invitation invitation;
	struct tt_overflow *overflow = NULL;
	assert_int_equal(read(up[0], &invitation, sizeof(invitation)), sizeof(invitation));
	assert_ok(tt_overflow_open_invited(&invitation, &overflow));
	assert_ok(tt_overflow_enable(overflow));
	assert_int_equal(write(down[1], "", 1), 1);
	assert_int_equal(wait_status(child), 0);
	tt_overflow_close(overflow);
	close(down[1]);
	close(up[0]);
}

static void overflow_again(const struct tt_overflow_info *info, void *context)
{
	struct run *run = context;
	run->way->cause(BACK_TO_BACK_PERIOD);
	if (++run->callbacks == run->wanted)
		require_ok(tt_overflow_disable(info->overflow));
}

static void back_to_back(void **state)
{
	struct run run = {*state, BACK_TO_BACK_CALLBACKS};
	struct tt_overflow *overflow =
		open_for(&run, run.way->event, BACK_TO_BACK_PERIOD, overflow_again, 0);
	assert_ok(tt_overflow_enable(overflow));
	/* Only the first overflow comes from here. The callbacks must cause all the others. */
	run.way->cause(BACK_TO_BACK_PERIOD);
	bool arrived = run.way->while_waiting ? wait_for_callbacks(&run, false)
					      : run.callbacks == run.wanted;
	take_turn(run.way, false);
	struct tt_overflow_stats stats = stats_of(overflow);
	tt_overflow_close(overflow);
	report_kicks();
	assert_true(arrived);
	assert_int_equal(run.callbacks, BACK_TO_BACK_CALLBACKS);
	assert_int_equal(stats.callbacks, BACK_TO_BACK_CALLBACKS);
	assert_true(stats.total >= BACK_TO_BACK_CALLBACKS * BACK_TO_BACK_PERIOD);
}

static void sweep(const struct tt_overflow_info *info, void *context)
{
	struct run *run = context;
	uint64_t period = SWEEP_START + ++run->callbacks % (SWEEP_WIDTH + 1);
	require_ok(run->callbacks == run->wanted ? tt_overflow_disable(info->overflow)
						 : tt_overflow_set_period(info->overflow, period));
}

/* It shares the caller's CPU, so that yielding switches tasks. */
static pid_t start_competitor(void)
{
	cpu_set_t one = {0};
	CPU_SET((size_t)sched_getcpu(), &one);
	require(!sched_setaffinity(0, sizeof(one), &one));
	pid_t parent = getpid(), competitor = fork();
	if (competitor)
		return competitor;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == parent)
		sched_yield();
	_exit(0);
}

static void race(void **state)
{
	const struct way *way = *state;
	const char *length = getenv("TICKTALLY_RACE_CALLBACKS");
	struct run run = {way, length ? strtoull(length, NULL, 10) : way->race_callbacks};
	assert_true(run.wanted > 0);
	cpu_set_t allowed;
	assert_int_equal(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	pid_t competitor = start_competitor();
	assert_true(competitor > 0);
	struct tt_overflow *overflow = open_for(&run, way->race_event, SWEEP_START, sweep, 0);
	require_ok(tt_overflow_enable(overflow));
	bool arrived = wait_for_callbacks(&run, true);
	struct tt_overflow_stats stats = stats_of(overflow);
	tt_overflow_close(overflow);
	kill(competitor, SIGKILL);
	wait_status(competitor);
	sched_setaffinity(0, sizeof(allowed), &allowed);

	print_message("%ju callbacks, %ju spurious, %ju events\n", (uintmax_t)stats.callbacks,
		      (uintmax_t)stats.spurious, (uintmax_t)stats.total);
	report_kicks();
	assert_true(arrived);
	assert_int_equal(stats.callbacks, run.wanted);
	assert_in_range(stats.total, run.wanted * SWEEP_START,
			run.wanted * (SWEEP_START + 2 * SWEEP_WIDTH));
}

#define BY_SIGNAL(delivery)                                                        \
	{                                                                          \
		delivery, "page-faults", "page-faults", 50, SWEEP_WIDTH + 1, fault \
	}
static struct way sigtrap = BY_SIGNAL(TT_DELIVERY_SIGTRAP);
static struct way directed_signal = BY_SIGNAL(TT_DELIVERY_SIGNAL);

#if TT_ARCH_HAS_EBB
static struct way ebb = {TT_DELIVERY_EBB, "cycles", "r40002", 100000, 5000, spin, kick_qemu};
#endif

#define SCENARIO(name, way)                                      \
	{                                                        \
#name " by " #way, name, .initial_state = &(way) \
	}
#define SCENARIOS(way) \
	SCENARIO(willing_child, way), SCENARIO(back_to_back, way), SCENARIO(race, way)

int main(int argc, char **argv)
{
	if (!perf_events_work(count_callback))
		return 77;
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	const struct CMUnitTest tests[] = {
		SCENARIOS(sigtrap),
		SCENARIOS(directed_signal),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);
#if TT_ARCH_HAS_EBB
	const struct CMUnitTest ebb_tests[] = {SCENARIOS(ebb)};
	if (has_ebb())
		failures += cmocka_run_group_tests(ebb_tests, NULL, NULL);
#endif
	return failures;
}
