/* Whether ptrace is allowed, and if not, why. */
#include <errno.h>
#include <sys/ptrace.h>

#include "kernel/thread.h"
#include "source/tracer/tracees.h"
#include "source/tracer/tracer.h"

struct trial {
	pid_t pid;
	int failure;
};

/* The end of this thread detaches, which PTRACE_DETACH could only do after a stop. */
static void *try_attach(void *context)
{
	struct trial *trial = context;
	trial->failure = ptrace(PTRACE_SEIZE, trial->pid, NULL, NULL) < 0 ? errno : 0;
	return NULL;
}

static struct tt_error *refusal(const char *cause, const char *remedy)
{
	return tt_error_remedied(tt_errorf(TT_ERR_REFUSED, "%s", cause), "%s", remedy);
}

static struct tt_error *explain(pid_t pid, int number)
{
	if (number == ESRCH)
		return tt_error_system(number, "cannot sample process %d", pid);
	/* The kernel itself answers that there is no process 0. */
	if (ptrace(PTRACE_SEIZE, 0, NULL, NULL) < 0 && errno != ESRCH)
		return refusal("a seccomp filter refuses ptrace",
			       "allow ptrace; for Docker, use `docker run --cap-add SYS_PTRACE`");
	if (tt_task_status(pid, "TracerPid", 10))
		return refusal("ptrace is taken by a debugger or another tracer",
			       "run without the other tracer");
	int64_t scope = tt_file_number("/proc/sys/kernel/yama/ptrace_scope", 0);
	if (scope >= 3)
		return refusal("Yama forbids ptrace",
			       "lower kernel.yama.ptrace_scope in /etc/sysctl.d, and reboot");
	if (scope == 2 || (scope == 1 && tt_task_status(pid, "PPid", 10) != (uint64_t)getpid()))
		return refusal("Yama forbids this user to ptrace the process",
			       "run `sudo sysctl kernel.yama.ptrace_scope=0`");
	return refusal("ptrace is not permitted on the process",
		       "run as the user who owns it, or as root");
}

struct tt_error *tt_tracer_check(pid_t pid)
{
	struct trial trial = {pid, 0};
	pthread_t thread;
	int failure = tt_thread_start(&thread, NULL, try_attach, &trial);
	if (failure)
		return tt_error_system(failure, "cannot start the sampling thread");
	pthread_join(thread, NULL);
	if (trial.failure)
		return explain(pid, trial.failure);
	/* A join returns a little before the kernel has detached. */
	for (int tries = 0; tries < 1000 && tt_task_status(pid, "TracerPid", 10); tries++)
		usleep(100);
	if (access("/proc/self/schedstat", R_OK) < 0 ||
	    access("/proc/thread-self/children", R_OK) < 0)
		return refusal(
			"/proc does not show each thread's CPU time and children",
			"mount /proc, on a kernel with CONFIG_SCHED_INFO and CONFIG_PROC_CHILDREN");
	return NULL;
}
