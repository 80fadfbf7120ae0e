/* The kernel's side of EBB: a group of events that has the whole PMU. All of it is safe in a
 * handler. A failure is an errno, and EBUSY means that another event keeps the group off. */
#pragma once

#include "arch/ebb.h"
#include "kernel/perf.h"

/* All zeros is an empty one. */
struct tt_ebb_group {
	unsigned size;
	int fds[TT_PMC_COUNT]; /* The leader is first. */
	volatile struct perf_event_mmap_page *page;
};

/* Adds an event of the calling thread, given as a leader. */
int tt_ebb_group_add(struct tt_ebb_group *group, struct perf_event_attr attr);
int tt_ebb_group_start(struct tt_ebb_group *group);
/* A pinned event can take the PMU at any task switch. This needs no system call. */
bool tt_ebb_group_has_pmu(const struct tt_ebb_group *group);
/* A `forked` group is a copy, whose events are left running. */
void tt_ebb_group_close(struct tt_ebb_group *group, bool forked);

int tt_ebb_leader_enable(int fd);
int tt_ebb_leader_disable(int fd);

/* For a thread with no descriptor to ask: false if `access` to the PMU raised SIGILL. */
bool tt_ebb_try_access(void (*access)(void));
