/* To the kernel, a request to stop looks like a signal: some system calls fail with EINTR, and
 * some transfers end early. This undoes both. */
#pragma once

#include "source/tracer/detour.h"

struct tt_transfer_kind;

/* A transfer that was cut short, and whose rest the thread is being led through. */
struct tt_transfer {
	const struct tt_transfer_kind *kind;
	struct tt_registers registers; /* As the program's own call left them. */
	struct tt_system_call call;    /* Its result is the bytes moved so far. */
	struct tt_detour_site site;
	bool inside; /* Between the entry and the exit of a call for the rest. */
};

/* Whether the call would have waited, had it not been interrupted. */
bool tt_call_was_interrupted(const struct tt_system_call *call);
/* Whether even a signal without a handler can make this machine's call fail or end early. */
bool tt_call_is_fragile(long number);
/* For a thread that stopped on its way out of `call`. True if it has been set to move the rest of
 * a transfer, and should be followed from one system call stop to the next, so that no signal
 * handler finds it on the detour. */
bool tt_mend(pid_t tid, const struct tt_registers *registers, const struct tt_system_call *call,
	     struct tt_transfer *transfer);
/* At each of those stops. False once the thread has its result and can be let go. */
bool tt_transfer_step(pid_t tid, struct tt_transfer *transfer);
/* At any other stop: lets the program's call return what has been moved. */
void tt_transfer_end(pid_t tid, const struct tt_transfer *transfer);
