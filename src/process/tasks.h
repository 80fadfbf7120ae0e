/* The threads and processes that are alive at this point of the stream of records. */
#pragma once

#include "process/binaries.h"
#include "process/space.h"

enum {
	TT_TASK_NAME_SIZE = 16
};

/* One program in one process: an exec starts another. */
struct tt_process {
	uint32_t pid;
	char name[TT_TASK_NAME_SIZE];
	struct tt_space space;
	uint32_t anonymous_binary; /* TT_NONE until it has such code. */
	uint32_t thread_count;
	uint32_t entry; /* For the owner of the tasks; starts as TT_NONE. */
	uint64_t maps_read_at;
};

struct tt_thread {
	uint32_t tid;
	char name[TT_TASK_NAME_SIZE];
	struct tt_process *process;
	bool in_exec; /* Its registers may still be those of the program before. */
	/* For the owner of the tasks; they start as TT_NONE and NULL. */
	uint32_t entry;
	void *state;
};

struct tt_tasks {
	struct tt_binaries binaries;
	TT_VECTOR(struct tt_thread *) threads;
	struct tt_map by_tid;
	void (*free_state)(void *state);
};

struct tt_tasks tt_tasks_new(void (*free_state)(void *state));
void tt_tasks_free(struct tt_tasks *tasks);

/* Applies a mapping, name, exec, fork or exit. */
struct tt_error *tt_tasks_apply(struct tt_tasks *tasks, const struct tt_record *record);
/* A thread whose birth was missed is made up from /proc. NULL when memory runs out. */
struct tt_thread *tt_tasks_thread(struct tt_tasks *tasks, uint32_t pid, uint32_t tid);
/* A process that still runs, or NULL. */
const struct tt_process *tt_tasks_survivor(const struct tt_tasks *tasks);
/* For an address in no known mapping: its record was lost, or mremap moved it, which the kernel
 * does not report. Looks at most a few times a second. */
struct tt_error *tt_tasks_reread_maps(struct tt_tasks *tasks, struct tt_thread *thread,
				      uint64_t time);
