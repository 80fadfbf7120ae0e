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

enum tt_child_flags {
	/* Signals that would end the calling thread go to the child, until tt_child_close. */
	TT_CHILD_STAND_IN = 1,
	TT_CHILD_SILENT = 2, /* Its standard streams are /dev/null. */
};

/* What the child notes just before its exec. */
struct tt_launch {
	struct rusage usage;
	uint64_t time; /* 0 until then. */
	bool tried_exec;
	int failure; /* An errno, of the exec or else of the steps before it. */
};

struct tt_child {
	pid_t pid;
	const char *name;
	int gate;
	int exit_fd;
	bool ended;
	int wait_status;
	struct rusage usage;
	struct tt_launch *launch;

	/* While the parent stands in for the child, it takes signals from here. */
	int signal_fd;
	sigset_t old_mask;
	struct sigaction old_sigchld;
	sigset_t to_relay;
	uint64_t relay_at;
	/* When the parent was first told to terminate or hung up on; else 0. */
	uint64_t dismissed_at;
	int interruption; /* The last signal that asked the parent to stop, or 0. */
};

/* `setting`, if not NULL, is a NAME=VALUE for its environment. tt_child_close is due whether or not
 * this fails. */
struct tt_error *tt_child_fork(struct tt_child *child, char *const argv[], unsigned flags,
			       char *setting);
/* Lets it exec, and returns once that has worked or failed. */
struct tt_error *tt_child_release(struct tt_child *child);
/* What to wait on for a reason to call tt_child_attend, which is also due every 100 ms. */
void tt_child_poll_fds(const struct tt_child *child, struct pollfd fds[TT_CHILD_POLL_COUNT]);
/* Relays signals and notices the child's end, without blocking. */
void tt_child_attend(struct tt_child *child);
void tt_child_wait(struct tt_child *child);
/* A child that was never released ends; any other is left running. */
void tt_child_close(struct tt_child *child);
