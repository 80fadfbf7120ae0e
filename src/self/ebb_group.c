#include "self/ebb_group.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#if TT_ARCH_HAS_EBB

int tt_ebb_leader_enable(int fd)
{
	if (ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return errno;
	/* Enabling succeeds regardless. A pinned event that is not on the PMU reads as empty. */
	uint64_t meaningless;
	ssize_t size = read(fd, &meaningless, sizeof(meaningless));
	if (size < 0)
		return errno;
	return size ? 0 : EBUSY;
}

int tt_ebb_leader_disable(int fd)
{
	return ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) ? errno : 0;
}

int tt_ebb_group_add(struct tt_ebb_group *group, struct perf_event_attr attr)
{
	if (group->size)
		attr.pinned = attr.exclusive = attr.disabled = 0;
	int fd = tt_perf_open(&attr, 0, -1, group->size ? group->fds[0] : -1);
	if (fd < 0)
		return errno;
	group->fds[group->size++] = fd;
	return 0;
}

int tt_ebb_group_start(struct tt_ebb_group *group)
{
	void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, group->fds[0], 0);
	if (page == MAP_FAILED)
		return errno;
	group->page = page;
	return tt_ebb_leader_enable(group->fds[0]);
}

bool tt_ebb_group_has_pmu(const struct tt_ebb_group *group)
{
	return group->page && group->page->index;
}

void tt_ebb_group_close(struct tt_ebb_group *group, bool forked)
{
	/* A child inherits the descriptors, so closing alone may not stop it, but not the page. */
	if (group->page && !forked) {
		tt_ebb_leader_disable(group->fds[0]);
		munmap((void *)group->page, (size_t)getpagesize());
	}
	group->page = NULL;
	while (group->size)
		close(group->fds[--group->size]);
}

static struct {
	pthread_mutex_t lock;
	pthread_t thread;
	sigjmp_buf refused;
	struct sigaction programs;
	atomic_bool was_sent; /* By kill, for the program. */
} trial = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void on_illegal(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)context;
	if (info->si_code <= 0)
		trial.was_sent = true;
	else if (pthread_equal(trial.thread, pthread_self()))
		siglongjmp(trial.refused, 1);
	/* Another thread's fault comes again by itself, until the program's handler is back. */
}

bool tt_ebb_try_access(void (*access)(void))
{
	sigset_t others, mask;
	sigfillset(&others);
	pthread_sigmask(SIG_SETMASK, &others, &mask);
	pthread_mutex_lock(&trial.lock);
	trial.thread = pthread_self();
	sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_illegal, .sa_flags = SA_SIGINFO},
		  &trial.programs);
	volatile bool allowed = false;
	if (!sigsetjmp(trial.refused, 1)) {
		sigdelset(&others, SIGILL);
		pthread_sigmask(SIG_SETMASK, &others, NULL);
		access();
		allowed = true;
	}
	sigaction(SIGILL, &trial.programs, NULL);
	if (atomic_exchange(&trial.was_sent, false))
		kill(getpid(), SIGILL);
	pthread_mutex_unlock(&trial.lock);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return allowed;
}

#endif
