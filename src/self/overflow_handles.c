#include "self/overflow_handles.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

/* The bits of a handle's `life`. */
enum {
	OPEN = 1,
	UNUSED = 2,
	ORPHAN = 4, /* It is on no thread's list. */
	HOLD = 8,   /* The unit of a count. */
};

/* Other models of thread-local storage may allocate, which a handler must not. */
static __thread struct {
	struct tt_overflow *_Atomic first;
	atomic_bool abandoned;
} this_thread __attribute__((tls_model("initial-exec")));

static struct tt_overflow *_Atomic spares;
/* Anyone may add a spare, but two takers at once could corrupt the list. */
static atomic_flag taking_spare = ATOMIC_FLAG_INIT;
static pthread_key_t exit_key;
static pid_t this_process;
static int setup_failure;

static void add_spare(struct tt_overflow *overflow)
{
	struct tt_overflow *first = spares;
	do
		overflow->next = first;
	while (!atomic_compare_exchange_weak(&spares, &first, overflow));
}

static struct tt_overflow *take_spare(void)
{
	if (atomic_flag_test_and_set(&taking_spare))
		return NULL;
	struct tt_overflow *first = spares;
	while (first && !atomic_compare_exchange_weak(&spares, &first, first->next)) {
	}
	atomic_flag_clear(&taking_spare);
	return first;
}

static void orphan_handles(void)
{
	struct tt_overflow *next = atomic_exchange(&this_thread.first, NULL);
	for (struct tt_overflow *overflow; (overflow = next);) {
		next = overflow->next;
		overflow->owner = NULL;
		overflow->life &= HOLD - 1; /* The thread may be exiting from a callback. */
		if (atomic_fetch_or(&overflow->life, ORPHAN) & UNUSED)
			add_spare(overflow);
	}
}

static void at_thread_exit(void *unused)
{
	(void)unused;
	this_thread.abandoned = true;
	orphan_handles();
}

static void in_forked_child(void)
{
	this_process = getpid();
	atomic_flag_clear(&taking_spare);
	orphan_handles();
}

static void set_up(void)
{
	this_process = getpid();
	setup_failure = pthread_key_create(&exit_key, at_thread_exit);
	if (!setup_failure)
		setup_failure = pthread_atfork(NULL, NULL, in_forked_child);
}

struct tt_error *tt_handle_new(struct tt_overflow **out)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, set_up);
	int failure = setup_failure ? setup_failure : pthread_setspecific(exit_key, &this_thread);
	if (failure)
		return tt_error_system(failure, "cannot watch for this thread's exit");

	struct tt_overflow *overflow = this_thread.first;
	while (overflow && !(overflow->life & UNUSED))
		overflow = overflow->next;
	if (!overflow) {
		TT_TRY_ALLOC((overflow = take_spare()) ||
			     (overflow = calloc(1, sizeof(*overflow))));
		overflow->next = this_thread.first;
		this_thread.first = overflow;
	}
	overflow->life = 0;
	memset(overflow, 0, offsetof(struct tt_overflow, life));
	overflow->fd = -1;
	overflow->process = this_process;
	overflow->owner = &this_thread;
	*out = overflow;
	return NULL;
}

void tt_handle_publish(struct tt_overflow *overflow)
{
	overflow->life |= OPEN;
}

bool tt_handle_withdraw(struct tt_overflow *overflow)
{
	if (!(atomic_fetch_and(&overflow->life, ~(unsigned)OPEN) & OPEN))
		return false;
	if (overflow->owner == &this_thread || tt_handle_is_forked(overflow))
		return true;
	/* Yielding would never let a thread of lower priority finish. */
	while (overflow->life >= HOLD)
		nanosleep(&(struct timespec){.tv_nsec = 20 * TT_MICROSECOND}, NULL);
	return true;
}

void tt_handle_recycle(struct tt_overflow *overflow)
{
	if (atomic_fetch_or(&overflow->life, UNUSED) & ORPHAN)
		add_spare(overflow);
}

bool tt_handle_hold(struct tt_overflow *overflow)
{
	if (!tt_overflow_is_mine(overflow))
		return false;
	if (atomic_fetch_add(&overflow->life, HOLD) & OPEN)
		return true;
	tt_handle_drop(overflow);
	return false;
}

bool tt_handle_drop(struct tt_overflow *overflow)
{
	/* A callback may have forked, which ends the child's holds. */
	return tt_overflow_is_mine(overflow) && atomic_fetch_sub(&overflow->life, HOLD) & OPEN;
}

bool tt_handle_is_forked(const struct tt_overflow *overflow)
{
	return overflow->process != this_process;
}

struct tt_overflow *tt_handles_of_thread(void)
{
	return this_thread.first;
}

bool tt_handles_abandoned(void)
{
	return this_thread.abandoned;
}

bool tt_overflow_is_mine(const struct tt_overflow *overflow)
{
	return overflow->owner == &this_thread && !tt_handle_is_forked(overflow) &&
	       overflow->role != TT_ROLE_PARENT;
}

struct tt_overflow *tt_overflow_next(const struct tt_delivery *delivery, struct tt_overflow *after)
{
	if (after && !tt_overflow_is_mine(after))
		return NULL;
	struct tt_overflow *overflow = after ? after->next : this_thread.first;
	while (overflow && !(overflow->life & OPEN && overflow->delivery == delivery &&
			     overflow->role != TT_ROLE_PARENT))
		overflow = overflow->next;
	return overflow;
}

void tt_handle_call_back(struct tt_overflow *overflow, uintptr_t address, uint64_t overflows)
{
	if (!overflows) {
		overflow->spurious++;
	} else if (!overflow->enabled) {
		overflow->coalesced += overflows;
	} else {
		struct tt_overflow_info info = {overflow, address, overflow->period, overflows - 1};
		overflow->callbacks++;
		if (info.coalesced)
			overflow->coalesced += info.coalesced;
		int saved = errno;
		overflow->callback(&info, overflow->context);
		errno = saved;
	}
}

bool tt_overflow_deliver(struct tt_overflow *overflow, uintptr_t address, uint64_t overflows)
{
	if (!tt_handle_hold(overflow))
		return false;
	tt_handle_call_back(overflow, address, overflows);
	return tt_handle_drop(overflow);
}
