/* The threads and processes of the program, as /proc shows them. Their changes become the records
 * that the kernel would have sent. */
#pragma once

#include "base/map.h"
#include "source/tracer/mend.h"
#include "source/tracer/queue.h"

enum tt_task_file {
	TT_FILE_STAT,
	TT_FILE_SCHEDSTAT,
	TT_FILE_CHILDREN,
	TT_TASK_FILES
};

struct tt_task_state {
	char name[16];
	char letter; /* R when it runs or wants to. */
	pid_t parent;
	uint32_t thread_count, cpu;
	uint64_t faults, memory_size, stack_start;
	uint64_t caught_signals;
	uint64_t program;  /* Differs after an exec. */
	uint64_t cpu_time; /* Up to a kernel tick behind while the thread has a CPU. */
	uint64_t turns;	   /* How often it has been given one. */
};

struct tt_traced_process {
	pid_t pid;
	uint32_t thread_count;
	uint64_t program;		       /* 0 until it has been announced. */
	TT_VECTOR(struct tt_raw_mapping) code; /* As last told, in order and without paths. */
	uint64_t code_read_at, code_read_cost;
	uint64_t memory_size;
	bool code_may_differ;
	bool lost_thread; /* One has ended since they were last listed. */
	bool has_fragile_wait;
	uint64_t waits_known_until;
};

enum tt_hold {
	TT_FREE,
	TT_ASKED_TO_STOP,
	TT_IN_TRANSFER,
};

struct tt_traced_thread {
	pid_t tid;
	struct tt_traced_process *process;
	int files[TT_TASK_FILES];
	struct tt_task_state state;
	char told_name[16];
	uint64_t told_faults;
	uint64_t active_at, had_child_at;
	bool gone;

	enum tt_hold hold;
	uint64_t held_at;
	struct tt_transfer transfer;
	uint64_t charged, charged_at; /* The CPU time that its samples cover, and when. */
	uint64_t turns_at_stop, time_at_stop;
	uint64_t sleeps; /* Voluntary switches at the last count, and our stops since. */
	uint32_t passed_over, refusals;
	bool sampled;
};

struct tt_tracees {
	struct tt_queue *queue;
	TT_VECTOR(struct tt_traced_thread *) threads;
	struct tt_map by_tid;
	size_t spare_files; /* How many more descriptors may stay open. */
	TT_VECTOR(char) text;
};

struct tt_traced_thread *tt_tracees_find(const struct tt_tracees *tracees, pid_t tid);
/* Adds a process and its threads, unless it is known or has gone. */
struct tt_error *tt_tracees_add(struct tt_tracees *tracees, pid_t pid);
/* Brings the thread's state up to date, or its times alone. False if it has gone. */
bool tt_tracees_read_state(struct tt_tracees *tracees, struct tt_traced_thread *thread);
bool tt_tracees_read_times(struct tt_tracees *tracees, struct tt_traced_thread *thread);
/* Adds the threads and processes that it may have started. */
struct tt_error *tt_tracees_discover(struct tt_tracees *tracees, struct tt_traced_thread *thread);
/* Tells of a new program or name, going by the thread's state. */
struct tt_error *tt_tracees_announce(struct tt_tracees *tracees, struct tt_traced_thread *thread);
bool tt_tracees_knows_code(const struct tt_traced_process *process, uint64_t address);
bool tt_tracees_code_is_due(struct tt_traced_thread *thread, uint64_t now);
/* Tells of the mappings that are new. */
struct tt_error *tt_tracees_read_code(struct tt_tracees *tracees, struct tt_traced_thread *thread);
/* Removes the threads that have gone. */
struct tt_error *tt_tracees_bury(struct tt_tracees *tracees);
/* After a burial. A thread that replaces another leaves their number as it was, and the children
 * of one that ends pass to the leader, which may be asleep. */
struct tt_error *tt_tracees_discover_heirs(struct tt_tracees *tracees);
void tt_tracees_free(struct tt_tracees *tracees);
/* A number from /proc/TID/status, or 0. */
uint64_t tt_task_status(pid_t tid, const char *key, int base);
