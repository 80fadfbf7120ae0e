/* Perf events that check the kernel's accounts. The accounts lose every child whose parent ignores
 * SIGCHLD, since nobody waits for it, and every task that a stranger reaps. Perf events do not. */
#pragma once

#include "count/tally.h"

enum {
	TT_WITNESS_FAULT_EVENTS = 2,
	TT_WITNESS_EVENTS = 3
};

struct tt_witness {
	int fds[TT_WITNESS_EVENTS];
	size_t count; /* Of those that are open. */
	bool user_only;
};

/* On a command that is held before its exec. Where perf events are refused, it sees nothing. */
void tt_witness_open(struct tt_witness *witness, pid_t pid);
/* For the faults of a running thread, from now on. False, with errno, if they are refused. */
bool tt_witness_attach(struct tt_witness *witness, pid_t tid, bool inherit);
/* Adds what it has seen. */
bool tt_witness_tally(const struct tt_witness *witness, struct tt_tally *seen);
/* If the accounts, which were read later, lack tasks that it saw, raises their faults and time and
 * returns true. */
bool tt_witness_correct(const struct tt_tally *seen, struct tt_tally *accounts);
void tt_witness_close(struct tt_witness *witness);
