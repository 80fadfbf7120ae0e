/* The threads and processes that are alive at this point of the stream of records. */
#pragma once

#include "process/binaries.h"
#include "process/space.h"

enum {
	TT_TASK_NAME_SIZE = 64 /* Kernel threads have longer names than others. */
};

/* One program in one process: an exec starts another. */
struct tt_process {
	uint32_t pid;
	uint32_t serial; /* No other has had it. */
	char name[TT_TASK_NAME_SIZE];
	struct tt_space space;
	uint32_t anonymous_binary;	       /* TT_NONE until it has such code. */
	bool owns_anonymous;		       /* Otherwise that is its parent's. */
	uint32_t ancestors[TT_ANCESTOR_COUNT]; /* Its parent first. */
	uint32_t thread_count;
	uint32_t living_count;
	uint32_t entry;	      /* For the owner of the tasks; starts as TT_NONE. */
	uint32_t file_sweeps; /* The count of them when its mappings were last marked. */
	uint64_t maps_read_at;
};

struct tt_thread {
	uint32_t tid;
	char name[TT_TASK_NAME_SIZE];
	struct tt_process *process;
	bool in_exec; /* Its registers may still be those of the program before. */
	/* 0 while it lives. It is kept a little longer, since it runs on in the kernel. */
	uint64_t ended_at;
	uint64_t missed_at; /* When it was found gone with no record of its exit, or 0. */
	/* For the owner of the tasks; they start as TT_NONE and NULL. */
	uint32_t entry;
	void *state;
};

struct tt_tasks {
	struct tt_binaries binaries;
	TT_VECTOR(struct tt_thread *) threads;
	struct tt_map by_tid;
	void (*free_state)(void *state);
	size_t kept_count; /* Of threads, after the last sweep. */
	uint32_t file_sweeps;
	uint32_t process_count;
};

struct tt_tasks tt_tasks_new(void (*free_state)(void *state));
void tt_tasks_free(struct tt_tasks *tasks);

/* Applies a mapping, name, exec, fork or exit. */
struct tt_error *tt_tasks_apply(struct tt_tasks *tasks, const struct tt_record *record);
/* A thread whose birth was missed is made up from /proc. NULL when memory runs out. */
struct tt_thread *tt_tasks_thread(struct tt_tasks *tasks, uint32_t pid, uint32_t tid);
/* Delivers records from which another table learns the living threads and their code. */
struct tt_error *tt_tasks_retell(struct tt_tasks *tasks, const struct tt_sink *sink);
/* A process that still runs, or NULL. */
const struct tt_process *tt_tasks_survivor(const struct tt_tasks *tasks);
/* For an address in no known mapping: its record was lost, or mremap moved it, which the kernel
 * does not report. Looks at most a few times a second. */
struct tt_error *tt_tasks_reread_maps(struct tt_tasks *tasks, struct tt_thread *thread,
				      uint64_t time);
