/* Takes a sample by attaching to a running thread, stopping it, copying its registers and stack,
 * and detaching. Between samples nothing is traced, so signals, setuid programs and debuggers work
 * as usual. All but the last function belong to one thread, as ptrace demands. */
#pragma once

#include <stdatomic.h>

#include "source/tracer/tracees.h"

struct tt_sampler {
	struct tt_tracees tracees;
	uint64_t period;
	uint64_t register_mask;
	size_t stack_limit;
	uint32_t event;
	TT_VECTOR(struct tt_traced_thread *) held;
	TT_VECTOR(uint8_t) stack;
	_Atomic pid_t attaching_to; /* A process, while an attach to it may be waiting. */
};

/* Asks the thread to stop, which it does when it next has a CPU. */
struct tt_error *tt_sampler_ask(struct tt_sampler *sampler, struct tt_traced_thread *thread);
/* Samples and releases the threads that have stopped. Does not wait. */
struct tt_error *tt_sampler_collect(struct tt_sampler *sampler);
void tt_sampler_free(struct tt_sampler *sampler);
/* An attach waits for an exec, and an exec waits until the tracer has reaped the threads that it
 * killed. Another thread has to call this now and then, to break that circle. */
void tt_sampler_unblock(struct tt_sampler *sampler);
