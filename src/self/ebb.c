/* Delivery by Event-Based Branches. The truth about each event is kept in memory: hold() stops the
 * counters and collects what they counted, and resume() loads them again. The handler and every
 * operation work between the two, where no branch can come. */
#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "self/delivery.h"
#include "self/ebb_event.h"
#include "self/ebb_group.h"

#if TT_ARCH_HAS_EBB

struct counter {
	struct tt_overflow *overflow; /* NULL if it is free. */
	uint64_t left;		      /* Events until the next callback. */
	uint32_t loaded;	      /* What the PMC was given. */
	bool enabled, frozen;
	bool running; /* The PMC has events to collect. */
	bool due;     /* A callback is owed. */
};

/* The part of an event that other threads may touch. */
struct shared {
	struct counter *_Atomic counter; /* NULL once it is closed. */
	_Atomic uint64_t period, total;
};

_Static_assert(sizeof(struct shared) <= sizeof(((struct tt_overflow *)0)->state), "it must fit");

/* The group has descriptors of its own, apart from the handles'. So any event can go while the
 * others stay, and no other thread can take the PMU away in mid-handler, which would be SIGILL. */
static __thread __attribute__((tls_model("initial-exec"))) struct {
	struct counter counters[TT_PMC_COUNT];
	struct tt_ebb_group group;
	bool invited; /* The one event is a parent's, so there is no group. */
	bool held;
	bool has_pmu; /* While held. */
} thread;

#define each_counter(counter)                                                                     \
	for (struct counter *counter = thread.counters; counter < thread.counters + TT_PMC_COUNT; \
	     counter++)

static unsigned pmc_of(const struct counter *counter)
{
	return (unsigned)(counter - thread.counters);
}

static struct shared *shared_of(struct tt_overflow *overflow)
{
	return (struct shared *)overflow->state;
}

/* NULL on any thread but the event's. */
static struct counter *counter_of(struct tt_overflow *overflow)
{
	each_counter(counter)
		if (counter->overflow == overflow && shared_of(overflow)->counter == counter)
			return counter;
	return NULL;
}

static bool is_open(const struct counter *counter)
{
	return counter->overflow && shared_of(counter->overflow)->counter == counter;
}

static bool counts(const struct counter *counter)
{
	return counter->enabled && !counter->frozen && is_open(counter);
}

static bool any_enabled(void)
{
	each_counter(counter)
		if (counter->enabled)
			return true;
	return false;
}

static void write_mmcr0(uint64_t bits)
{
	const uint64_t ours = TT_MMCR0_FC | TT_MMCR0_PMAE | TT_MMCR0_PMAO;
	TT_SPR_WRITE(TT_SPR_MMCR0, (TT_SPR_READ(TT_SPR_MMCR0) & ~ours) | bits);
}

static void stop_counters(void)
{
	write_mmcr0(TT_MMCR0_FC);
}

static void seize_pmu(bool in_handler)
{
	if (thread.invited && !in_handler) {
		thread.has_pmu = tt_ebb_try_access(stop_counters);
		return;
	}
	thread.has_pmu = thread.invited || tt_ebb_group_has_pmu(&thread.group);
	if (thread.has_pmu)
		stop_counters();
}

static void collect(struct counter *counter, uint32_t value)
{
	struct shared *shared = shared_of(counter->overflow);
	/* A counter can step back when speculation is undone. */
	uint32_t events = value > counter->loaded ? value - counter->loaded : 0;
	atomic_store_explicit(&shared->total,
			      atomic_load_explicit(&shared->total, memory_order_relaxed) + events,
			      memory_order_relaxed);
	if (events < counter->left) {
		counter->left -= events;
	} else {
		counter->due = true;
		counter->left = shared->period;
	}
}

/* Returns whether any PMC had overflowed. */
static bool hold(bool in_handler)
{
	TT_SPR_WRITE(TT_SPR_BESCR, 0);
	thread.held = true;
	thread.has_pmu = false;
	if (any_enabled())
		seize_pmu(in_handler);
	if (!thread.has_pmu)
		return false;
	bool overflowed = false;
	each_counter(counter) {
		if (!counter->enabled)
			continue;
		uint32_t value = tt_pmc_read(pmc_of(counter));
		overflowed |= value >= TT_PMC_OVERFLOW;
		if (counter->running && is_open(counter))
			collect(counter, value);
		counter->running = false;
	}
	return overflowed;
}

static int start_group(void)
{
	each_counter(counter) {
		int failure = counter->enabled && is_open(counter)
				      ? tt_ebb_group_add(&thread.group, counter->overflow->attr)
				      : 0;
		if (failure)
			return failure;
	}
	return thread.group.size ? tt_ebb_group_start(&thread.group) : 0;
}

/* Puts exactly the enabled events on the PMU, stopped. Returns an errno, as the group does. */
static int regroup(void)
{
	tt_ebb_group_close(&thread.group, false);
	each_counter(counter)
		counter->running = false;
	int failure = thread.invited ? 0 : start_group();
	if (failure)
		tt_ebb_group_close(&thread.group, false);
	thread.has_pmu = false;
	if (!any_enabled())
		return 0;
	seize_pmu(false);
	return failure || thread.has_pmu ? failure : EBUSY;
}

/* Frees the counters of closed events. Another thread can only mark them. */
static void sweep(void)
{
	bool changed = false;
	each_counter(counter) {
		if (counter->overflow && !is_open(counter)) {
			changed |= counter->enabled;
			*counter = (struct counter){0};
			thread.invited = false;
		}
	}
	if (changed)
		regroup();
}

/* A long period takes several overflows. A frozen event's PMC runs on from 0 and is ignored, as
 * the freeze bits that a program may set in MMCR2 leave kernel mode counting. */
static bool load_counters(void)
{
	bool any_running = false;
	each_counter(counter) {
		if (!counter->enabled)
			continue;
		counter->running = counts(counter);
		any_running |= counter->running;
		counter->loaded = counter->running && counter->left < TT_PMC_OVERFLOW
					  ? TT_PMC_OVERFLOW - (uint32_t)counter->left
					  : 0;
		tt_pmc_write(pmc_of(counter), counter->loaded);
	}
	return any_running;
}

static struct counter *first_due(void)
{
	each_counter(counter)
		if (counter->due && counts(counter))
			return counter;
	return NULL;
}

/* An overflow that hold() found outside the handler is delivered here too, so none is lost. */
static void resume(uintptr_t address, bool in_handler)
{
	for (struct counter *counter; (counter = first_due());) {
		counter->due = false;
		tt_overflow_deliver(counter->overflow, address, 1);
	}
	sweep();
	/* A callback may have slept. */
	bool has_pmu = thread.has_pmu && (thread.invited || tt_ebb_group_has_pmu(&thread.group));
	bool run = has_pmu && load_counters();
	thread.held = false;
	if (!any_enabled())
		return;
	/* Branches are armed before the counters start. The entry's last instruction sets GE. */
	TT_SPR_WRITE(TT_SPR_BESCR, TT_BESCR_PME | (in_handler ? 0 : TT_BESCR_GE));
	if (run)
		write_mmcr0(TT_MMCR0_PMAE);
}

static void on_branch(uintptr_t interrupted)
{
	int saved = errno;
	if (!hold(true))
		each_counter(counter)
			if (counts(counter))
				tt_overflow_deliver(counter->overflow, interrupted, 0);
	resume(interrupted, true);
	errno = saved;
}

/* Returns whether this is the outermost hold, which a callback's is not. */
static bool begin_hold(void)
{
	if (thread.held)
		return false;
	hold(false);
	return true;
}

__attribute__((noinline)) static void end_hold(const bool *outermost)
{
	if (*outermost)
		resume((uintptr_t)__builtin_return_address(0), false);
}

#define HOLD_UNTIL_RETURN TT_CLEANUP(end_hold) __attribute__((unused)) bool outermost = begin_hold()

static void forget_thread(bool forked)
{
	TT_SPR_WRITE(TT_SPR_BESCR, 0);
	tt_ebb_group_close(&thread.group, forked);
	thread = (__typeof__(thread)){0};
}

static void after_fork(void)
{
	forget_thread(true);
}

static void at_thread_exit(void *unused)
{
	(void)unused;
	hold(false); /* For the last partial period. */
	forget_thread(false);
}

static pthread_key_t exit_key;
static int hooks_failure;

static void add_hooks(void)
{
	if (!(hooks_failure = pthread_key_create(&exit_key, at_thread_exit)))
		hooks_failure = pthread_atfork(NULL, NULL, after_fork);
}

static struct tt_error *explain(int failure, const struct tt_overflow *overflow)
{
	if (!failure)
		return NULL;
	if (failure == EINVAL)
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_UNSUPPORTED,
				"the PMU cannot count %s together with this thread's other events",
				overflow->name),
			"disable one of them");
	if (failure != EBUSY)
		return tt_error_system(failure, "cannot put %s on the PMU", overflow->name);
	return tt_error_remedied(
		tt_errorf(TT_ERR_REFUSED, "%s cannot get the PMU: %sa pinned event has it",
			  overflow->name,
			  overflow->role == TT_ROLE_CHILD ? "the parent has not enabled it, or "
							  : ""),
		"EBB needs the whole PMU: stop the pinned event, which may be the NMI watchdog (`sudo sysctl kernel.nmi_watchdog=0`), or choose TT_DELIVERY_SIGTRAP");
}

static struct tt_error *check_pmu(const struct counter *counter)
{
	return explain(counter->enabled && !thread.has_pmu ? EBUSY : 0, counter->overflow);
}

static struct tt_error *out_of_reach(const struct tt_overflow *overflow)
{
	return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
					   "with EBB, only thread %d can reach the counter of %s",
					   overflow->thread, overflow->name),
				 "make this call on that thread");
}

static struct tt_error *suits(const struct tt_overflow *overflow)
{
	if (!(getauxval(AT_HWCAP2) & PPC_FEATURE2_HAS_EBB))
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED, "this processor has no Event-Based Branches"),
			"choose TT_DELIVERY_AUTO");
	if (!tt_ebb_event_is_known(&overflow->attr))
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED, "EBB has no hardware code for %s",
				  overflow->name),
			"choose TT_DELIVERY_AUTO, or give a raw code such as r1001e");
	/* The branch for an overflow inside exec would be taken in the new program. */
	if (!overflow->forced && !overflow->attr.exclude_kernel)
		return tt_errorf(TT_ERR_UNSUPPORTED, "EBB is not safe for %s", overflow->name);
	return NULL;
}

static struct tt_error *prepare(struct tt_overflow *overflow)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, add_hooks);
	int failure = hooks_failure ? hooks_failure : pthread_setspecific(exit_key, &thread);
	if (failure)
		return tt_error_system(failure, "cannot watch for this thread's end");

	HOLD_UNTIL_RETURN;
	sweep();
	unsigned taken = 0, pmc;
	each_counter(counter)
		taken |= (counter->overflow ? 1U : 0) << pmc_of(counter);
	bool invited = overflow->role == TT_ROLE_CHILD;
	if (taken && (invited || thread.invited))
		return tt_error_remedied(
			tt_errorf(TT_ERR_LIMIT,
				  "an EBB event that a parent opens must be its thread's only one"),
			"close the other, or use another thread");
	TT_TRY(tt_ebb_event_place(&overflow->attr, overflow->name, taken, &pmc));
	tt_ebb_install(on_branch);
	thread.invited = invited;
	thread.counters[pmc] = (struct counter){.overflow = overflow, .left = overflow->period};
	shared_of(overflow)->period = overflow->period;
	shared_of(overflow)->counter = &thread.counters[pmc];
	return NULL;
}

static struct tt_error *enable(struct tt_overflow *overflow, bool enabled)
{
	if (overflow->role == TT_ROLE_PARENT)
		return explain(enabled ? tt_ebb_leader_enable(overflow->fd)
				       : tt_ebb_leader_disable(overflow->fd),
			       overflow);
	HOLD_UNTIL_RETURN;
	struct counter *counter = counter_of(overflow);
	if (!counter)
		return out_of_reach(overflow);
	counter->enabled = enabled;
	int failure = regroup();
	if (!failure || !enabled)
		return NULL;
	counter->enabled = false;
	regroup();
	return explain(failure, overflow);
}

static struct tt_error *freeze(struct tt_overflow *overflow, bool frozen)
{
	HOLD_UNTIL_RETURN;
	struct counter *counter = counter_of(overflow);
	if (!counter)
		return out_of_reach(overflow);
	TT_TRY(check_pmu(counter));
	counter->frozen = frozen;
	return NULL;
}

/* From another thread, it holds from the next overflow. */
static struct tt_error *set_period(struct tt_overflow *overflow, uint64_t period)
{
	if (overflow->role == TT_ROLE_PARENT)
		return out_of_reach(overflow);
	HOLD_UNTIL_RETURN;
	struct counter *counter = counter_of(overflow);
	if (counter) {
		TT_TRY(check_pmu(counter));
		counter->left = period;
	}
	shared_of(overflow)->period = period;
	return NULL;
}

/* From another thread, it lacks the partial period. */
static struct tt_error *count(struct tt_overflow *overflow, uint64_t *total)
{
	if (overflow->role == TT_ROLE_PARENT)
		return out_of_reach(overflow);
	HOLD_UNTIL_RETURN;
	struct counter *counter = counter_of(overflow);
	if (counter)
		TT_TRY(check_pmu(counter));
	*total = shared_of(overflow)->total;
	return NULL;
}

static void release(struct tt_overflow *overflow, bool forked)
{
	bool mine = !forked && counter_of(overflow);
	shared_of(overflow)->counter = NULL;
	if (mine) {
		HOLD_UNTIL_RETURN;
		sweep();
	}
}

const struct tt_delivery tt_delivery_ebb = {
	.kind = TT_DELIVERY_EBB,
	.suits = suits,
	.prepare = prepare,
	.enable = enable,
	.freeze = freeze,
	.set_period = set_period,
	.count = count,
	.release = release,
};

#endif
