/* perf_event_open, and why the kernel refused it. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"

/* A close-on-exec descriptor, or -1 with errno. */
int tt_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group);

/* Explains the errno `number` that tt_perf_open gave for the event called `name`. */
struct tt_error *tt_perf_refusal(int number, const struct perf_event_attr *attr, pid_t pid,
				 const char *name);

/* Whether this process may open no event at all. */
bool tt_perf_is_refused(void);

/* Whether it may count in kernel mode, which is all that a tracepoint asks once its ID is known.
 * To try a tracepoint itself is slow: closing one waits for every CPU to pass a quiet point. */
bool tt_perf_may_count_kernel(void);

/* kernel.perf_event_paranoid */
int tt_perf_paranoid_level(void);
/* Whether this process has a capability, such as CAP_IPC_LOCK, where the kernel asks for it. */
bool tt_has_capability(int capability);

/* Lets the process open as many files as its hard limit allows. Returns the former limit. */
uint64_t tt_file_limit_raise(void);
void tt_file_limit_restore(uint64_t limit);
