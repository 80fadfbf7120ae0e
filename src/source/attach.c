#include "source/attach.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "kernel/directory.h"

/* A thread that is born of a covered one inherits its events. One that is born just before its
 * parent is covered does not, and a listing can miss it, so the sweeps go on for a little. */
enum {
	CALM_SWEEPS = 4,
	MOST_SWEEPS = 32
};

static struct tt_error *attach_thread(struct tt_live *live, pid_t tid, const char *event_name)
{
	struct perf_event_attr attr = live->attr;
	tt_vector_each(cpu, &live->cpus) {
		TT_AUTO_CLOSE int fd = tt_perf_open(&attr, tid, cpu->number, -1);
		if (fd < 0)
			return errno == ESRCH ? NULL
					      : tt_perf_refusal(errno, &attr, tid, event_name);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->fd) < 0 ||
		    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
			return tt_error_system(errno, "cannot sample thread %d", tid);
		TT_TRY_ALLOC(tt_vector_push(&live->attached, fd));
		fd = -1;
	}
	return NULL;
}

struct tt_error *tt_live_sweep(struct tt_live *live, const struct tt_live_request *request)
{
	struct tt_attaching *state = &live->attaching;
	if (!state->pid)
		return NULL;
	size_t before = state->covered.count;
	TT_AUTO_NAMES threads = {0};
	TT_TRY(tt_directory_list(&threads, "/proc/%d/task", state->pid));
	if (!threads.count)
		return tt_error_remedied(tt_errorf(TT_ERR_SYSTEM,
						   "cannot list the threads of process %d",
						   state->pid),
					 "check that /proc is mounted");
	tt_vector_each(name, &threads) {
		uint64_t tid = strtoul(*name, NULL, 10);
		if (tt_map_get(&state->covered, tid) != TT_NONE)
			continue;
		TT_TRY_ALLOC(tt_map_put(&state->covered, tid, 0));
		TT_TRY(attach_thread(live, (pid_t)tid, request->event_name));
	}
	state->calm_sweeps = state->covered.count == before ? state->calm_sweeps + 1 : 0;
	if (state->calm_sweeps == CALM_SWEEPS || ++state->sweeps == MOST_SWEEPS)
		state->pid = 0;
	return NULL;
}

struct tt_error *tt_live_attach(struct tt_live *live, pid_t pid,
				const struct tt_live_request *request)
{
	live->attaching.pid = pid;
	TT_TRY_ALLOC(tt_map_put(&live->attaching.covered, (uint64_t)request->pid, 0));
	TT_TRY(tt_live_sweep(live, request));
	return tt_live_sweep(live, request);
}
