#include "source/targets.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "kernel/files.h"

/* Bounds the delay of a signal that was handled just before the wait. */
#define LONGEST_WAIT (500 * TT_MILLISECOND)
/* Where no descriptor tells of a task's end. */
#define LOOK_INTERVAL (10 * TT_MILLISECOND)
#define SEPARATORS ", \t\r\n"

static int compare_ids(const void *a, const void *b)
{
	return TT_ORDER(*(const int *)a, *(const int *)b);
}

static struct tt_error *parse_cpus(struct tt_targets *targets, const char *text,
				   const char *system_root)
{
	TT_AUTO_FREE tt_cpu_list online = {0};
	TT_AUTO_FREE tt_cpu_list chosen = {0};
	TT_TRY(tt_cpu_list_online_under(system_root, &online));
	if (text)
		TT_TRY(tt_cpu_list_parse(text, &chosen));
	tt_vector_each(cpu, text ? &chosen : &online) {
		if (!bsearch(cpu, online.items, online.count, sizeof(*cpu), compare_ids))
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT, "CPU %d is not online", *cpu),
				"/sys/devices/system/cpu/online lists those that are");
		TT_TRY_ALLOC(tt_vector_push(&targets->ids, *cpu));
	}
	return NULL;
}

static struct tt_error *parse_tasks(struct tt_targets *targets, const char *text)
{
	const char *noun = targets->kind == TT_STAT_THREADS ? "thread" : "process";
	const char *at = text + strspn(text, SEPARATORS);
	do {
		char *end;
		long id = strtol(at, &end, 10);
		if (id <= 0 || id > INT_MAX || !strchr(SEPARATORS, *end))
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT, "'%s' is not a list of %s IDs", text,
					  noun),
				"write numbers, such as 1234,1240; `pgrep -d, NAME` finds them");
		if (kill((pid_t)id, 0) < 0 && errno == ESRCH)
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT, "there is no %s %ld", noun, id),
				"it may have ended; `ps -eLf` lists processes and their threads");
		TT_TRY_ALLOC(tt_vector_push(&targets->ids, (int)id));
		at = end + strspn(end, SEPARATORS);
	} while (*at);
	return NULL;
}

struct tt_error *tt_targets_parse(struct tt_targets *targets, enum tt_stat_target kind,
				  const char *ids, const char *system_root)
{
	*targets = (struct tt_targets){.kind = kind};
	if (kind == TT_STAT_COMMAND)
		return NULL;
	TT_TRY(kind == TT_STAT_CPUS ? parse_cpus(targets, ids, system_root)
				    : parse_tasks(targets, ids ?: ""));
	tt_vector_sort(&targets->ids, compare_ids);
	size_t kept = 0;
	tt_vector_each(id, &targets->ids)
		if (!kept || *id != targets->ids.items[kept - 1])
			targets->ids.items[kept++] = *id;
	targets->ids.count = kept;
	return NULL;
}

static bool has_ended(int id, bool whole_process)
{
	char path[48];
	char state[32];
	char threads[16];
	(void)snprintf(path, sizeof(path), "/proc/%d/status", id);
	if (!tt_file_field(path, "State", state, sizeof(state)))
		return kill(id, 0) < 0 && errno == ESRCH;
	if (*state != 'Z' && *state != 'X')
		return false;
	/* A process outlives its first thread. */
	return !whole_process || !tt_file_field(path, "Threads", threads, sizeof(threads)) ||
	       strtol(threads, NULL, 10) <= 1;
}

static void close_pidfd(struct tt_targets *targets)
{
	if (targets->has_pidfd)
		tt_closep(&targets->pidfd);
	targets->has_pidfd = false;
}

static bool wait_for_next(struct tt_targets *targets, uint64_t timeout)
{
	const int pidfd_thread = O_EXCL; /* PIDFD_THREAD, since Linux 6.9. */
	int id = targets->ids.items[targets->ended];
	bool whole_process = targets->kind == TT_STAT_PROCESSES;
	if (!targets->has_pidfd)
		targets->pidfd = (int)syscall(SYS_pidfd_open, id, whole_process ? 0 : pidfd_thread);
	targets->has_pidfd = targets->pidfd >= 0;
	/* A descriptor may not tell of a first thread that ends before the others. */
	if (!(targets->has_pidfd && whole_process) && has_ended(id, whole_process))
		return true;
	struct pollfd end = {.fd = targets->pidfd, .events = POLLIN};
	struct timespec patience =
		tt_timespec(targets->has_pidfd ? timeout : TT_MIN(timeout, LOOK_INTERVAL));
	return ppoll(&end, 1, &patience, NULL) > 0;
}

bool tt_targets_wait(struct tt_targets *targets, uint64_t timeout)
{
	timeout = TT_MIN(timeout, LONGEST_WAIT);
	if (targets->kind == TT_STAT_CPUS) {
		struct timespec patience = tt_timespec(timeout);
		nanosleep(&patience, NULL);
		return false;
	}
	for (; targets->ended < targets->ids.count; targets->ended++, timeout = 0) {
		if (!wait_for_next(targets, timeout))
			return false;
		close_pidfd(targets);
	}
	return true;
}

void tt_targets_free(struct tt_targets *targets)
{
	close_pidfd(targets);
	tt_vector_free(&targets->ids);
}
