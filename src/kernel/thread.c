#include "kernel/thread.h"

#include <signal.h>

int tt_thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		    void *context)
{
	sigset_t blocked;
	sigset_t before;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	int failure = pthread_create(thread, attributes, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure;
}
