#include "self/overflow_chain.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

/* An action that ours displaced. It never changes or goes, so handlers need no lock. */
struct displaced {
	struct sigaction action;
	atomic_bool spent; /* With SA_RESETHAND. */
	struct displaced *earlier;
};

static struct displaced *_Atomic latest[NSIG];

struct tt_error *tt_chain_install(int signal, tt_signal_handler *handler)
{
	struct sigaction found;
	struct sigaction ours = {.sa_sigaction = handler,
				 .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
	if (sigaction(signal, NULL, &found))
		return tt_error_system(errno, "cannot handle signal %d", signal);
	if (found.sa_sigaction == handler && found.sa_flags & SA_SIGINFO)
		return NULL;
	if (found.sa_sigaction != handler) {
		struct displaced *displaced = malloc(sizeof(*displaced));
		TT_TRY_ALLOC(displaced);
		*displaced = (struct displaced){.action = found, .earlier = latest[signal]};
		while (!atomic_compare_exchange_weak(&latest[signal], &displaced->earlier,
						     displaced)) {
		}
	}
	if (sigaction(signal, &ours, NULL))
		return tt_error_system(errno, "cannot handle signal %d", signal);
	return NULL;
}

static void act_by_default(int signal)
{
	if (signal == SIGURG || signal == SIGWINCH)
		return;
	sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
	raise(signal); /* It ends the process as the handler returns. */
}

static void call(const struct sigaction *action, int signal, siginfo_t *info, void *context)
{
	sigset_t mask, before;
	sigemptyset(&mask);
	sigaddset(&mask, signal);
	pthread_sigmask(SIG_BLOCK, &action->sa_mask, &before);
	if (action->sa_flags & SA_NODEFER && !sigismember(&action->sa_mask, signal))
		pthread_sigmask(SIG_UNBLOCK, &mask, NULL);
	if (action->sa_flags & SA_SIGINFO)
		action->sa_sigaction(signal, info, context);
	else
		action->sa_handler(signal);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void tt_chain_pass_on(int signal, siginfo_t *info, void *context)
{
	/* A handler that displaced ours, and was displaced in turn, may pass the signal back. The
	 * last byte of `info`, which the kernel zeroes, counts the rounds so that they end. */
	unsigned char *rounds = (unsigned char *)(info + 1) - 1;
	struct displaced *displaced = latest[signal];
	for (unsigned round = (*rounds)++; displaced && round; round--)
		displaced = displaced->earlier;
	if (!displaced)
		return;
	const struct sigaction *action = &displaced->action;
	if (action->sa_handler == SIG_IGN) {
		/* The kernel lets no program ignore a trap instruction. */
		if (signal == SIGTRAP && info->si_code > 0)
			act_by_default(signal);
	} else if (action->sa_handler == SIG_DFL || ((unsigned)action->sa_flags & SA_RESETHAND &&
						     atomic_exchange(&displaced->spent, true))) {
		act_by_default(signal);
	} else {
		call(action, signal, info, context);
	}
}
