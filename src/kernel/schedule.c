#include "kernel/schedule.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/util.h"

/* The kernel's struct sched_attr, which older C libraries lack and newer ones declare. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

enum {
	RESET_ON_FORK = 1
};

void tt_schedule_promptly(void)
{
	prctl(PR_SET_TIMERSLACK, TT_MICROSECOND);
	struct scheduling scheduling = {0};
	if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) < 0 ||
	    scheduling.policy != SCHED_OTHER)
		return;
	/* A short time slice means an early deadline, which preempts tasks with the usual one. */
	scheduling.runtime = 200 * TT_MICROSECOND;
	scheduling.flags = RESET_ON_FORK;
	syscall(SYS_sched_setattr, 0, &scheduling, 0);
	/* Among hundreds of busy threads, a fair share is too little. Only root may ask for more.
	 */
	scheduling.nice = -20;
	syscall(SYS_sched_setattr, 0, &scheduling, 0);
}
