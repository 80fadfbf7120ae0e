#include "process/tasks.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "kernel/files.h"
#include "source/procfs.h"

#define REREAD_INTERVAL (200 * TT_MILLISECOND)
/* How long after its exit a thread may still be sampled. */
#define AFTERLIFE (250 * TT_MILLISECOND)
enum {
	SWEEP_THREADS = 256, /* Fewer threads or open files than these are not worth a sweep. */
	SWEEP_FILES = 256,
};

struct tt_tasks tt_tasks_new(void (*free_state)(void *state))
{
	return (struct tt_tasks){.binaries = tt_binaries_new(), .free_state = free_state};
}

static void set_name(char name[TT_TASK_NAME_SIZE], const char *text)
{
	size_t length = TT_MIN(strlen(text), (size_t)TT_TASK_NAME_SIZE - 1);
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

static struct tt_process *new_process(struct tt_tasks *tasks, uint32_t pid, const char *name)
{
	struct tt_process *process = malloc(sizeof(*process));
	if (!process)
		return NULL;
	*process = (struct tt_process){.pid = pid,
				       .serial = tasks->process_count++,
				       .anonymous_binary = TT_NONE,
				       .entry = TT_NONE};
	set_name(process->name, name);
	return share_process(process);
}

static struct tt_thread *find_thread(const struct tt_tasks *tasks, uint32_t tid)
{
	uint32_t index = tt_map_get(&tasks->by_tid, tid);
	return index == TT_NONE ? NULL : tasks->threads.items[index];
}

/* The place of its anonymous code among the binaries may go to another process. */
static void end_process(struct tt_tasks *tasks, struct tt_process *process)
{
	if (process->anonymous_binary == TT_NONE)
		return;
	struct tt_space *space = &process->space;
	size_t kept = 0;
	tt_vector_each(mapping, &space->mappings)
		if (tasks->binaries.all.items[mapping->binary].kind != TT_BINARY_ANONYMOUS)
			space->mappings.items[kept++] = *mapping;
	space->mappings.count = kept;
	space->generation++;
	tt_binaries_release(&tasks->binaries, process->anonymous_binary);
	process->anonymous_binary = TT_NONE;
}

static void end_thread(struct tt_tasks *tasks, struct tt_thread *thread, uint64_t time)
{
	tasks->free_state(TT_TAKE(thread->state));
	if (thread->ended_at)
		return;
	thread->ended_at = TT_MAX(time, 1);
	if (!--thread->process->living_count)
		end_process(tasks, thread->process);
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
	end_thread(tasks, thread, 0);
	release_process(thread->process);
	free(thread);
}

void tt_tasks_free(struct tt_tasks *tasks)
{
	/* Nobody is left to want their loads. */
	tt_vector_each(binary, &tasks->binaries.all)
		tt_jit_free(TT_TAKE(binary->jit));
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
	process->living_count++;
	tasks->threads.items[tasks->threads.count++] = thread;
	return TT_TAKE(thread);
}

static void read_name(const struct tt_tasks *tasks, char name[TT_TASK_NAME_SIZE], uint32_t pid,
		      uint32_t tid)
{
	/* The kernel gives an ID of -1 for a task that has been reaped and still runs. */
	if (!tid || tid == UINT32_MAX)
		set_name(name, tid ? "[exited]" : "swapper");
	else if (tasks->binaries.elsewhere ||
		 !tt_file_text(name, TT_TASK_NAME_SIZE, "/proc/%u/task/%u/comm", pid, tid))
		set_name(name, "[unknown]");
}

static struct tt_thread *make_up_thread(struct tt_tasks *tasks, uint32_t pid, uint32_t tid)
{
	char name[TT_TASK_NAME_SIZE];
	read_name(tasks, name, pid, tid);
	struct tt_thread *leader = find_thread(tasks, pid);
	bool is_known = leader && leader->process->pid == pid;
	TT_CLEANUP(release_processp)
	struct tt_process *process =
		is_known ? share_process(leader->process) : new_process(tasks, pid, name);
	if (process && !is_known && tid != pid)
		read_name(tasks, process->name, pid, pid);
	/* A later record about the main thread must find the same process. */
	if (tasks->binaries.elsewhere && !leader && tid != pid &&
	    !add_thread(tasks, process, pid, name))
		return NULL;
	return add_thread(tasks, process, tid, name);
}

struct tt_thread *tt_tasks_thread(struct tt_tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct tt_thread *thread = find_thread(tasks, tid);
	if (TT_LIKELY(thread && thread->process->pid == pid))
		return thread;
	if (tid == UINT32_MAX || pid == UINT32_MAX)
		pid = tid = UINT32_MAX;
	thread = find_thread(tasks, tid);
	return thread && thread->process->pid == pid ? thread : make_up_thread(tasks, pid, tid);
}

static bool has_gone(const struct tt_thread *thread)
{
	return (int32_t)thread->tid > 0 &&
	       tgkill((pid_t)thread->process->pid, (pid_t)thread->tid, 0) < 0 && errno == ESRCH;
}

/* Forgets the threads that ended a while ago. One whose exit was lost counts as ending now, which
 * is after all its records. */
static void sweep_threads(struct tt_tasks *tasks, uint64_t time)
{
	for (size_t i = tasks->threads.count; i--;) {
		struct tt_thread *thread = tasks->threads.items[i];
		if (!thread->ended_at && !thread->missed_at && !tasks->binaries.elsewhere &&
		    has_gone(thread))
			thread->missed_at = tt_now();
		uint64_t end = thread->ended_at ?: thread->missed_at;
		if (end && end + AFTERLIFE < time)
			remove_thread(tasks, thread->tid);
	}
	tasks->kept_count = tasks->threads.count;
}

static void sweep_files(struct tt_tasks *tasks)
{
	tasks->file_sweeps++;
	tt_vector_each(thread, &tasks->threads) {
		struct tt_process *process = (*thread)->process;
		if (!process->living_count || process->file_sweeps == tasks->file_sweeps)
			continue;
		process->file_sweeps = tasks->file_sweeps;
		tt_vector_each(mapping, &process->space.mappings)
			tasks->binaries.all.items[mapping->binary].mapped = true;
	}
	tt_binaries_close_idle(&tasks->binaries);
}

static void apply_exit(struct tt_tasks *tasks, const struct tt_record *record)
{
	struct tt_thread *thread = find_thread(tasks, record->tid);
	if (thread)
		end_thread(tasks, thread, record->time);
	if (tasks->threads.count > tasks->kept_count + tasks->kept_count / 2 + SWEEP_THREADS)
		sweep_threads(tasks, record->time);
	if (tasks->binaries.opened > SWEEP_FILES)
		sweep_files(tasks);
}

static bool inherit(struct tt_tasks *tasks, struct tt_process *child,
		    const struct tt_process *parent)
{
	child->ancestors[0] = parent->pid;
	memcpy(child->ancestors + 1, parent->ancestors,
	       sizeof(parent->ancestors) - sizeof(parent->pid));
	child->anonymous_binary = tt_binaries_share(&tasks->binaries, parent->anonymous_binary);
	return tt_vector_append(&child->space.mappings, parent->space.mappings.items,
				parent->space.mappings.count);
}

static struct tt_error *apply_fork(struct tt_tasks *tasks, const struct tt_record *record)
{
	/* For a thread that it found running, perf may give the parent of its process, or itself.
	 */
	bool is_adopted = record->pid != record->tid && record->pid != record->parent.pid;
	struct tt_thread *parent =
		is_adopted ? tt_tasks_thread(tasks, record->pid, record->pid)
			   : tt_tasks_thread(tasks, record->parent.pid, record->parent.tid);
	TT_TRY_ALLOC(parent);
	if (parent->tid == record->tid)
		return NULL;
	bool is_thread = is_adopted || record->pid == record->parent.pid;
	TT_CLEANUP(release_processp)
	struct tt_process *process = is_thread ? share_process(parent->process)
					       : new_process(tasks, record->pid, parent->name);
	TT_TRY_ALLOC(process);
	TT_TRY_ALLOC(is_thread || inherit(tasks, process, parent->process));
	TT_TRY_ALLOC(add_thread(tasks, process, record->tid, parent->name));
	return NULL;
}

static struct tt_error *apply_exec(struct tt_tasks *tasks, const struct tt_record *record)
{
	TT_CLEANUP(release_processp)
	struct tt_process *process = new_process(tasks, record->pid, record->name);
	const struct tt_thread *before = find_thread(tasks, record->tid);
	if (process && before)
		memcpy(process->ancestors, before->process->ancestors, sizeof(process->ancestors));
	struct tt_thread *thread = add_thread(tasks, process, record->tid, record->name);
	TT_TRY_ALLOC(thread);
	thread->in_exec = true;
	return NULL;
}

static bool own_anonymous(struct tt_tasks *tasks, struct tt_process *process,
			  const struct tt_record *record)
{
	if (process->owns_anonymous && process->anonymous_binary != TT_NONE)
		return true;
	uint32_t own =
		tt_binaries_add_anonymous(&tasks->binaries, record, process->anonymous_binary);
	process->owns_anonymous = own != TT_NONE;
	if (process->owns_anonymous)
		process->anonymous_binary = own;
	return process->owns_anonymous;
}

static struct tt_error *apply_mapping(void *context, const struct tt_record *record)
{
	struct tt_tasks *tasks = context;
	const struct tt_raw_mapping *raw = &record->mapping;
	/* The kernel reports an executable stack, which holds no code in practice. */
	if (strcmp(raw->path, "[stack]") == 0 || strcmp(raw->path, "[vsyscall]") == 0)
		return NULL;
	bool is_elsewhere = tasks->binaries.elsewhere;
	if (is_elsewhere && record->pid == UINT32_MAX) {
		TT_TRY_ALLOC(tt_kernel_map_add(&tasks->binaries.kernel, raw));
		return NULL;
	}
	struct tt_thread *thread = tt_tasks_thread(tasks, record->pid, record->tid);
	TT_TRY_ALLOC(thread);
	struct tt_process *process = thread->process;
	struct tt_mapping mapping = {.start = raw->start, .end = raw->start + raw->length};
	if (!process->living_count)
		return NULL;
	if (tt_mapping_is_dump(raw)) {
		TT_TRY_ALLOC(
			own_anonymous(tasks, process, record) &&
			tt_binaries_take_dump(&tasks->binaries, process->anonymous_binary, record));
		return NULL;
	}
	if (tt_mapping_is_anonymous(raw, is_elsewhere ? 0 : record->tid)) {
		TT_TRY_ALLOC(own_anonymous(tasks, process, record));
		mapping.binary = process->anonymous_binary;
	} else {
		mapping.binary =
			tt_binaries_for_mapping(&tasks->binaries, record, process->ancestors);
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
		apply_exit(tasks, record);
		return NULL;
	case TT_RECORD_NAME: {
		struct tt_thread *thread = tt_tasks_thread(tasks, record->pid, record->tid);
		TT_TRY_ALLOC(thread);
		set_name(thread->name, record->name);
		if (record->tid == record->pid)
			set_name(thread->process->name, record->name);
		return NULL;
	}
	default:
		return NULL;
	}
}

const struct tt_process *tt_tasks_survivor(const struct tt_tasks *tasks)
{
	/* The table also holds threads whose exit was lost, which have no program any more. */
	tt_vector_each(thread, &tasks->threads) {
		const struct tt_process *process = (*thread)->process;
		char path[64];
		(void)snprintf(path, sizeof(path), "/proc/%u/task/%u/exe", process->pid,
			       (*thread)->tid);
		if (!(*thread)->ended_at && access(path, F_OK) == 0)
			return process;
	}
	return NULL;
}

struct tt_error *tt_tasks_reread_maps(struct tt_tasks *tasks, struct tt_thread *thread,
				      uint64_t time)
{
	struct tt_process *process = thread->process;
	if (thread->ended_at || tasks->binaries.elsewhere)
		return NULL;
	if (process->maps_read_at && time - process->maps_read_at < REREAD_INTERVAL)
		return NULL;
	process->maps_read_at = time;
	return tt_procfs_mappings(process->pid, thread->tid,
				  &(struct tt_sink){apply_mapping, tasks});
}
