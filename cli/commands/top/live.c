#include "commands/top/live.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "command.h"
#include "print/failure.h"

static void leave_profile(void *context, struct tt_profile *recent)
{
	struct live *live = context;
	tt_profile_close(atomic_exchange(&live->newest, recent));
	eventfd_write(live->fd, 1);
}

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore) != 0)
		continue;
}

/* With ptrace, only the thread that attached may sample and let go. */
static void *sample(void *context)
{
	struct live *live = context;
	live->error = tt_recorder_attach(&live->opts, &live->recorder);
	sem_post(&live->attached);
	if (!live->recorder)
		return NULL;
	live->error = tt_recorder_run(live->recorder);
	live->ended = true;
	eventfd_write(live->fd, 1);
	await(&live->released);
	tt_recorder_close(live->recorder);
	return NULL;
}

/* Signals go to the browser's thread, but for a crash's and those that ptrace waits for. */
static int start_thread(struct live *live)
{
	static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
	sigset_t blocked;
	sigset_t usual;
	sigfillset(&blocked);
	for (size_t i = 0; i < COUNT(crashes); i++)
		sigdelset(&blocked, crashes[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, &usual);
	int code = pthread_create(&live->thread, NULL, sample, live);
	sigaddset(&usual, SIGCHLD);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return code;
}

/* Each thread that is sampled takes descriptors. */
static void allow_many_files(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool live_start(struct live *live, const struct tt_record_opts *opts)
{
	*live = (struct live){eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), *opts};
	int code = live->fd < 0 ? errno : 0;
	live->opts.watch = leave_profile;
	live->opts.watch_context = live;
	sem_init(&live->attached, 0, 0);
	sem_init(&live->released, 0, 0);
	allow_many_files();
	code = code ?: start_thread(live);
	if (code) {
		fail("cannot start sampling: %s", strerror(code));
		return false;
	}
	await(&live->attached);
	if (!live->recorder)
		fail_with(live_stop(live));
	return live->recorder;
}

bool live_poll(struct live *live)
{
	eventfd_t count;
	eventfd_read(live->fd, &count);
	return live->ended;
}

struct tt_profile *live_collect(struct live *live)
{
	return atomic_exchange(&live->newest, NULL);
}

struct tt_error *live_stop(struct live *live)
{
	if (live->recorder)
		tt_recorder_stop(live->recorder);
	sem_post(&live->released);
	pthread_join(live->thread, NULL);
	tt_profile_close(live_collect(live));
	close(live->fd);
	return live->error;
}
