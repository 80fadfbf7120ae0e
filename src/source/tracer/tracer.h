/* Samples of a command, taken with ptrace where the kernel refuses perf events. */
#pragma once

#include "kernel/child.h"
#include "source/source.h"

#define TT_TRACER_HIGHEST_RATE 5000

/* Whether it can stand in for perf events, for these events and this target. */
bool tt_tracer_serves(const struct tt_request *request);
/* `child` has not been released yet, and outlives the source. */
struct tt_error *tt_tracer_open(struct tt_request *request, struct tt_child *child,
				struct tt_source **out);
/* Why the process cannot be sampled this way, or NULL. It is not stopped. */
struct tt_error *tt_tracer_check(pid_t pid);
