#include "count/last_resort.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/util.h"

/* Both are process ids, so that the child of a fork finds the lock free and nothing armed. */
static _Atomic pid_t locked_by, armed_by;
static void (*last_function)(void);

sigset_t tt_last_resort_lock(void)
{
	sigset_t all;
	sigset_t before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	for (pid_t self = getpid(); atomic_exchange(&locked_by, self) == self;)
		poll(NULL, 0, 1);
	return before;
}

void tt_last_resort_unlock(const sigset_t *mask)
{
	locked_by = 0;
	pthread_sigmask(SIG_SETMASK, mask, NULL);
}

static void take_default_action(int number)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, number);
	(void)signal(number, SIG_DFL);
	(void)raise(number);
	pthread_sigmask(SIG_UNBLOCK, &only, NULL);
}

static void upon_signal(int number)
{
	int saved_errno = errno;
	if (armed_by == getpid()) {
		/* The lock stays, so that no other thread sets anything up before the end. */
		sigset_t mask = tt_last_resort_lock();
		last_function();
		take_default_action(number);
		tt_last_resort_unlock(&mask);
	} else {
		take_default_action(number);
	}
	errno = saved_errno;
}

static bool ends_process(int number)
{
	static const int others[] = {SIGCHLD, SIGCONT, SIGURG,	SIGWINCH, SIGTSTP,
				     SIGTTIN, SIGTTOU, SIGSTOP, SIGKILL};
	for (size_t i = 0; i < TT_COUNT(others); i++)
		if (others[i] == number)
			return false;
	return true;
}

static void replace_handlers(void (*old)(int), void (*new)(int))
{
	struct sigaction action = {.sa_handler = new};
	if (new != SIG_DFL) {
		action.sa_flags = SA_ONSTACK | SA_RESTART;
		sigfillset(&action.sa_mask);
	}
	for (int number = 1; number < NSIG; number++) {
		struct sigaction found;
		if (ends_process(number) && sigaction(number, NULL, &found) == 0 &&
		    found.sa_handler == old)
			sigaction(number, &action, NULL);
	}
}

/* A handler cannot run on a stack that has overflowed. One thread gets this one, for good. */
static void provide_stack(void)
{
	static void *spare;
	const size_t size = 256 * TT_KIB;
	stack_t stack;
	if (spare || sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
		return;
	spare = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (spare != MAP_FAILED)
		sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = size}, NULL);
}

void tt_last_resort_arm(void (*function)(void))
{
	if (armed_by == getpid())
		return;
	last_function = function;
	armed_by = getpid();
	provide_stack();
	replace_handlers(SIG_DFL, upon_signal);
}

void tt_last_resort_disarm(void)
{
	replace_handlers(upon_signal, SIG_DFL);
	armed_by = 0;
}

/* Later than atexit, whose functions may still want to read their counters. */
__attribute__((destructor)) static void upon_exit(void)
{
	if (!armed_by)
		return;
	sigset_t mask = tt_last_resort_lock();
	if (armed_by == getpid())
		last_function();
	tt_last_resort_disarm();
	tt_last_resort_unlock(&mask);
}
