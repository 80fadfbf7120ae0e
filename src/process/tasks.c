#include "process/tasks.h"

#include <stdio.h>

#include "kernel/files.h"
#include "source/procfs.h"

#define REREAD_INTERVAL (200 * TT_MILLISECOND)

struct tt_tasks tt_tasks_new(void (*free_state)(void *state))
{
	return (struct tt_tasks){.binaries = tt_binaries_new(), .free_state = free_state};
}

static void set_name(char name[TT_TASK_NAME_SIZE], const char *text)
{
	size_t length = strnlen(text, TT_TASK_NAME_SIZE - 1);
	memmove(name, text, length);
	name[length] = '\0';
}

static void release_process(struct tt_process *process)
{
	if (!process || --process->thread_count)
		return;
	tt_vector_free(&process->space.mappings);
	free(process);
}
TT_DEFINE_CLEANUP(struct tt_process, release_process)

/* These two give a reference that the caller releases. */
static struct tt_process *share_process(struct tt_process *process)
{
	process->thread_count++;
	return process;
}

static struct tt_process *new_process(uint32_t pid, const char *name)
{
	struct tt_process *process = malloc(sizeof(*process));
	if (!process)
		return NULL;
	*process = (struct tt_process){.pid = pid, .anonymous_binary = TT_NONE, .entry = TT_NONE};
	set_name(process->name, name);
	return share_process(process);
}

static struct tt_thread *find_thread(const struct tt_tasks *tasks, uint32_t tid)
{
	uint32_t index = tt_map_get(&tasks->by_tid, tid);
	return index == TT_NONE ? NULL : tasks->threads.items[index];
}

static void remove_thread(struct tt_tasks *tasks, uint32_t tid)
{
	uint32_t index = tt_map_get(&tasks->by_tid, tid);
	if (index == TT_NONE)
		return;
	struct tt_thread *thread = tasks->threads.items[index];
	struct tt_thread *last = tasks->threads.items[--tasks->threads.count];
	tasks->threads.items[index] = last;
	tt_map_probe(&tasks->by_tid, last->tid)->value = index;
	tt_map_remove(&tasks->by_tid, tid);
	tasks->free_state(thread->state);
	release_process(thread->process);
	free(thread);
}

void tt_tasks_free(struct tt_tasks *tasks)
{
	while (tasks->threads.count)
		remove_thread(tasks, tasks->threads.items[0]->tid);
	tt_vector_free(&tasks->threads);
	tt_map_free(&tasks->by_tid);
	tt_binaries_free(&tasks->binaries);
}

/* Takes the place of any earlier thread with this ID. */
static struct tt_thread *add_thread(struct tt_tasks *tasks, struct tt_process *process,
				    uint32_t tid, const char *name)
{
	TT_AUTO_FREE struct tt_thread *thread = process ? malloc(sizeof(*thread)) : NULL;
	if (!thread)
		return NULL;
	*thread = (struct tt_thread){.tid = tid, .entry = TT_NONE};
	set_name(thread->name, name);
	remove_thread(tasks, tid);
	if (!tt_vector_reserve(&tasks->threads, tasks->threads.count + 1) ||
	    !tt_map_put(&tasks->by_tid, tid, (uint32_t)tasks->threads.count))
		return NULL;
	thread->process = share_process(process);
	tasks->threads.items[tasks->threads.count++] = thread;
	return TT_TAKE(thread);
}

struct tt_thread *tt_tasks_thread(struct tt_tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct tt_thread *thread = find_thread(tasks, tid);
	if (TT_LIKELY(thread && thread->process->pid == pid))
		return thread;
	char name[32] = "[unknown]";
	tt_file_text(name, sizeof(name), "/proc/%u/task/%u/comm", pid, tid);
	struct tt_thread *leader = find_thread(tasks, pid);
	TT_CLEANUP(release_processp)
	struct tt_process *process = leader && leader->process->pid == pid
					     ? share_process(leader->process)
					     : new_process(pid, name);
	return add_thread(tasks, process, tid, name);
}

static struct tt_error *apply_fork(struct tt_tasks *tasks, const struct tt_record *record)
{
	struct tt_thread *parent = tt_tasks_thread(tasks, record->parent.pid, record->parent.tid);
	TT_TRY_ALLOC(parent);
	bool is_thread = record->pid == record->parent.pid;
	TT_CLEANUP(release_processp)
	struct tt_process *process =
		is_thread ? share_process(parent->process) : new_process(record->pid, parent->name);
	TT_TRY_ALLOC(process);
	const struct tt_space *inherited = &parent->process->space;
	if (!is_thread)
		TT_TRY_ALLOC(tt_vector_append(&process->space.mappings, inherited->mappings.items,
					      inherited->mappings.count));
	TT_TRY_ALLOC(add_thread(tasks, process, record->tid, parent->name));
	return NULL;
}

static struct tt_error *apply_exec(struct tt_tasks *tasks, const struct tt_record *record)
{
	TT_CLEANUP(release_processp)
	struct tt_process *process = new_process(record->pid, record->name);
	struct tt_thread *thread = add_thread(tasks, process, record->tid, record->name);
	TT_TRY_ALLOC(thread);
	thread->in_exec = true;
	return NULL;
}

static struct tt_error *apply_mapping(void *context, const struct tt_record *record)
{
	struct tt_tasks *tasks = context;
	const struct tt_raw_mapping *raw = &record->mapping;
	/* The kernel reports an executable stack, which holds no code in practice. */
	if (strcmp(raw->path, "[stack]") == 0 || strcmp(raw->path, "[vsyscall]") == 0)
		return NULL;
	struct tt_thread *thread = tt_tasks_thread(tasks, record->pid, record->tid);
	TT_TRY_ALLOC(thread);
	struct tt_process *process = thread->process;
	struct tt_mapping mapping = {.start = raw->start, .end = raw->start + raw->length};
	if (tt_mapping_is_anonymous(raw)) {
		if (process->anonymous_binary == TT_NONE)
			process->anonymous_binary =
				tt_binaries_add_anonymous(&tasks->binaries, process->pid);
		mapping.binary = process->anonymous_binary;
	} else {
		mapping.binary = tt_binaries_for_mapping(&tasks->binaries, record);
		mapping.bias = raw->start - (raw->path[0] == '[' ? 0 : raw->offset);
	}
	TT_TRY_ALLOC(mapping.binary != TT_NONE && tt_space_map(&process->space, mapping));
	return NULL;
}

struct tt_error *tt_tasks_apply(struct tt_tasks *tasks, const struct tt_record *record)
{
	switch (record->kind) {
	case TT_RECORD_MAPPING:
		return apply_mapping(tasks, record);
	case TT_RECORD_FORK:
		return apply_fork(tasks, record);
	case TT_RECORD_EXEC:
		return apply_exec(tasks, record);
	case TT_RECORD_EXIT:
		remove_thread(tasks, record->tid);
		return NULL;
	case TT_RECORD_NAME: {
		struct tt_thread *thread = tt_tasks_thread(tasks, record->pid, record->tid);
		TT_TRY_ALLOC(thread);
		set_name(thread->name, record->name);
		return NULL;
	}
	default:
		return NULL;
	}
}

const struct tt_process *tt_tasks_survivor(const struct tt_tasks *tasks)
{
	/* The table also holds threads whose exit was lost, or that were sampled after it. One
	 * that has ended has no program any more. */
	tt_vector_each(thread, &tasks->threads) {
		const struct tt_process *process = (*thread)->process;
		char path[64];
		(void)snprintf(path, sizeof(path), "/proc/%u/task/%u/exe", process->pid,
			       (*thread)->tid);
		if (access(path, F_OK) == 0)
			return process;
	}
	return NULL;
}

struct tt_error *tt_tasks_reread_maps(struct tt_tasks *tasks, struct tt_thread *thread,
				      uint64_t time)
{
	struct tt_process *process = thread->process;
	if (process->maps_read_at && time - process->maps_read_at < REREAD_INTERVAL)
		return NULL;
	process->maps_read_at = time;
	return tt_procfs_mappings(process->pid, thread->tid,
				  &(struct tt_sink){apply_mapping, tasks});
}
