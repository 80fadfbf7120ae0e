#include "count/caller.h"

#include <pthread.h>

__thread uint64_t tt_caller_token __attribute__((tls_model("initial-exec")));
static uint64_t forks;

static void enter_child(void)
{
	tt_caller_token = 0;
	forks++;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, enter_child);
}

struct tt_caller tt_caller_identify(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static uint64_t tokens;
	pthread_once(&once, watch_forks);
	if (!tt_caller_token)
		tt_caller_token = __atomic_add_fetch(&tokens, 1, __ATOMIC_RELAXED);
	return (struct tt_caller){tt_caller_token, forks};
}

bool tt_caller_forked(struct tt_caller caller)
{
	return caller.forks != forks;
}
