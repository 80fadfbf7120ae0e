/* A command to measure. It waits before its exec, so that events can be opened on it first, and
 * then starts with the signals, descriptors and limits that its parent had. */
#pragma once

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/error.h"

enum {
	TT_CHILD_POLL_COUNT = 2
};

struct tt_child {
	pid_t pid;
	const char *name;
	int gate;
	int exit_fd;
	bool ended;
	int wait_status;
	struct rusage usage;

	/* While the parent stands in for the child, it takes signals from here. */
	int signal_fd;
	sigset_t old_mask;
	struct sigaction old_sigchld;
	sigset_t to_relay;
	uint64_t relay_at;
	/* When the parent was first told to terminate or hung up on; else 0. */
	uint64_t dismissed_at;
};

/* With `stand_in`, signals that would end the calling thread go to the child instead, until
 * tt_child_close. That function is due whether or not this one fails. */
struct tt_error *tt_child_fork(struct tt_child *child, char *const argv[], bool stand_in);
/* Lets it exec, and returns once that has worked or failed. */
struct tt_error *tt_child_release(struct tt_child *child);
/* What to wait on for a reason to call tt_child_attend, which is also due every 100 ms. */
void tt_child_poll_fds(const struct tt_child *child, struct pollfd fds[TT_CHILD_POLL_COUNT]);
/* Relays signals and notices the child's end, without blocking. */
void tt_child_attend(struct tt_child *child);
void tt_child_wait(struct tt_child *child);
/* A child that was never released ends; any other is left running. */
void tt_child_close(struct tt_child *child);
