/* profiles_itself FILE...: records itself into each file in turn. Only the functions named in_*
 * run between the two calls, each for 200 ms. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <ticktally/record.h>
#include <ticktally/ticktally.h>
#include <unistd.h>

#include "burn.h"

#define WORK(name, milliseconds)              \
	FRAME static void *name(void *unused) \
	{                                     \
		BURN(milliseconds);           \
		KEEP(#name);                  \
		return unused;                \
	}

WORK(outside, 50)
WORK(in_main, 200)
WORK(in_old_thread, 200)
WORK(in_new_thread, 200)
WORK(in_child, 200)

static pthread_barrier_t started;
static atomic_bool churning;

static void *wait_then_work(void *unused)
{
	pthread_barrier_wait(&started);
	return in_old_thread(unused);
}

/* Keeps handing over to a new thread, so that the last one is born during the attach. */
static void *churn(void *unused)
{
	pthread_t next;
	pthread_detach(pthread_self());
	if (atomic_load(&churning)) {
		MUST(!pthread_create(&next, NULL, churn, NULL));
		return unused;
	}
	in_new_thread(unused);
	pthread_barrier_wait(&started);
	return unused;
}

static void check(struct tt_error *error)
{
	if (!error)
		return;
	warnx("%s", tt_error_cause(error));
	tt_error_free(error);
	_exit(1);
}

static void record_into(const char *path)
{
	pthread_t old;
	pthread_t churner;
	struct tt_profiler *profiler;
	outside(NULL);
	atomic_store(&churning, true);
	MUST(!pthread_create(&old, NULL, wait_then_work, NULL));
	MUST(!pthread_create(&churner, NULL, churn, NULL));
	check(tt_profiler_start(&(struct tt_record_opts){sizeof(struct tt_record_opts), path},
				&profiler));
	atomic_store(&churning, false);
	pthread_barrier_wait(&started);
	in_main(NULL);
	MUST(!pthread_join(old, NULL));
	pid_t child = fork();
	if (!child) {
		in_child(NULL);
		check(tt_profiler_stop(profiler));
		_exit(0);
	}
	MUST(waitpid(child, NULL, 0) == child);
	check(tt_profiler_stop(profiler));
	outside(NULL);
}

int main(int argc, char **argv)
{
	pthread_barrier_init(&started, NULL, 3);
	for (int i = 1; i < argc; i++)
		record_into(argv[i]);
	return 0;
}
