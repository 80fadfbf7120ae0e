/* Perf events that check the kernel's accounts of a command. The accounts lose every child whose
 * parent ignores SIGCHLD, since nobody waits for it. Inherited events do not. */
#pragma once

#include "count/tally.h"

enum {
	TT_WITNESS_EVENTS = 3
};

struct tt_witness {
	int fds[TT_WITNESS_EVENTS];
	size_t count; /* Of those that are open. */
};

/* On a command that is held before its exec. Where perf events are refused, it sees nothing. */
void tt_witness_open(struct tt_witness *witness, pid_t pid);
/* If it saw more faults than the accounts have, raises their faults and time and returns true. */
bool tt_witness_correct(const struct tt_witness *witness, struct tt_tally *accounts);
void tt_witness_close(struct tt_witness *witness);
