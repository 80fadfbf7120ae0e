/* Threads and families of processes, as /proc shows them. */
#pragma once

#include "count/tally.h"
#include "kernel/directory.h"

struct tt_task {
	pid_t id, parent;
	int cpu;	/* Where it last ran. */
	uint64_t birth; /* Tells it from a later task with its id. */
	uint64_t minor, major;
	struct tt_tally reaped; /* The faults and time of the children that it has waited for. */
};

/* Each of these is false when the task is gone, or /proc does not tell. */
bool tt_process_describe(pid_t pid, struct tt_task *task);
bool tt_thread_describe(pid_t tid, struct tt_task *task);
/* Adds the quantities in `wanted`. */
bool tt_thread_tally(pid_t tid, unsigned wanted, struct tt_tally *tally);

/* Whether the calling process has children, alive or waiting to be reaped. */
bool tt_has_children(void);

/* A process and its descendants. One that has been seen stays a member when it is orphaned. */
struct tt_family {
	pid_t root;
	bool without_root;
	tt_pids strangers;		   /* Children of the root that do not belong. */
	TT_VECTOR(struct tt_task) members; /* Parents come before their children. */
	/* A member has ended whose totals no other member took over, or 0. */
	pid_t lost;
	bool shrank; /* A member went during the last tally, which may be too low. */
};

struct tt_error *tt_family_find(struct tt_family *family);
void tt_family_free(struct tt_family *family);

/* Bounds on the time of the threads and children that have ended. /proc keeps their faults and
 * time, but not their switches and migrations. */
struct tt_ended_time {
	int64_t least, most;
};

/* Adds up the members. */
struct tt_error *tt_family_tally(struct tt_family *family, unsigned wanted, struct tt_tally *tally,
				 struct tt_ended_time *ended);
