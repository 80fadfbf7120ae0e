#include "source/tracer/tracees.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/shortage.h"
#include "kernel/directory.h"
#include "kernel/files.h"
#include "source/procfs.h"

#define CODE_LIFETIME (100 * TT_MILLISECOND)
enum {
	/* Reading a process's mappings takes at most one part in this many of the time. */
	CODE_TIME_SHARE = 20,
	READ_SIZE = 4096,
};

/* Their numbers in proc_pid_stat(5). */
enum stat_field {
	STAT_PARENT = 4,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_THREADS = 20,
	STAT_MEMORY_SIZE = 23,
	STAT_CODE_START = 26,
	STAT_STACK_START = 28,
	STAT_CAUGHT_SIGNALS = 34,
	STAT_CPU = 39,
	STAT_FIELDS
};

uint64_t tt_task_status(pid_t tid, const char *key, int base)
{
	char path[64];
	char value[32];
	(void)snprintf(path, sizeof(path), "/proc/%d/task/%d/status", tid, tid);
	return tt_file_field(path, key, value, sizeof(value)) ? strtoull(value, NULL, base) : 0;
}

/* Valid until the next read; NULL if the thread has gone. */
static char *read_file(struct tt_tracees *tracees, struct tt_traced_thread *thread,
		       enum tt_task_file file)
{
	static const char *const names[] = {"stat", "schedstat", "children"};
	TT_AUTO_CLOSE int opened = -1;
	int fd = thread->files[file];
	if (fd < 0) {
		char path[64];
		(void)snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", thread->process->pid,
			       thread->tid, names[file]);
		fd = opened = TT_NOTING_SHORTAGE(open(path, O_RDONLY | O_CLOEXEC));
		if (fd < 0)
			return NULL;
		if (tracees->spare_files) {
			tracees->spare_files--;
			thread->files[file] = tt_take_fd(&opened);
		}
	}
	size_t length = 0;
	for (ssize_t count = READ_SIZE; count > READ_SIZE / 2; length += (size_t)count) {
		if (!tt_vector_reserve(&tracees->text, length + READ_SIZE + 1))
			return NULL;
		count = TT_NOTING_SHORTAGE(
			pread(fd, tracees->text.items + length, READ_SIZE, (off_t)length));
		if (count < 0)
			return NULL;
	}
	tracees->text.items[length] = '\0';
	return tracees->text.items;
}

bool tt_tracees_read_times(struct tt_tracees *tracees, struct tt_traced_thread *thread)
{
	char *text = read_file(tracees, thread, TT_FILE_SCHEDSTAT);
	if (!text)
		return false;
	thread->state.cpu_time = strtoull(text, &text, 10);
	(void)strtoull(text, &text, 10);
	thread->state.turns = strtoull(text, NULL, 10);
	/* After an exec by another thread, the leader has that thread's clock. */
	thread->charged = TT_MIN(thread->charged, thread->state.cpu_time);
	return true;
}

bool tt_tracees_read_state(struct tt_tracees *tracees, struct tt_traced_thread *thread)
{
	char *text = read_file(tracees, thread, TT_FILE_STAT);
	char *name = text ? strchr(text, '(') : NULL;
	char *rest = name ? strrchr(name, ')') : NULL;
	if (!rest || strlen(rest) < 4)
		return false;
	struct tt_task_state *state = &thread->state;
	(void)snprintf(state->name, sizeof(state->name), "%.*s", (int)(rest - name - 1), name + 1);
	state->letter = rest[2];
	rest += 3;
	uint64_t fields[STAT_FIELDS];
	for (size_t i = STAT_PARENT; i < STAT_FIELDS; i++)
		fields[i] = strtoull(rest, &rest, 10);
	state->parent = (pid_t)fields[STAT_PARENT];
	state->faults = fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS];
	state->thread_count = (uint32_t)fields[STAT_THREADS];
	state->memory_size = fields[STAT_MEMORY_SIZE];
	state->stack_start = fields[STAT_STACK_START];
	state->program = tt_hash_bytes(&fields[STAT_CODE_START], 3 * sizeof(*fields)) | 1;
	state->caught_signals = fields[STAT_CAUGHT_SIGNALS];
	state->cpu = (uint32_t)fields[STAT_CPU];
	/* A leader that has ended stays as long as its threads do, and one of them may exec. */
	return (state->letter != 'Z' && state->letter != 'X') ||
	       (thread->tid == thread->process->pid && state->thread_count > 1);
}

struct tt_traced_thread *tt_tracees_find(const struct tt_tracees *tracees, pid_t tid)
{
	uint32_t index = tt_map_get(&tracees->by_tid, (uint64_t)tid);
	return index == TT_NONE ? NULL : tracees->threads.items[index];
}

static struct tt_error *tell(struct tt_tracees *tracees, const struct tt_traced_thread *thread,
			     struct tt_record record)
{
	record.pid = (uint32_t)thread->process->pid;
	record.tid = record.kind == TT_RECORD_EXEC ? record.pid : (uint32_t)thread->tid;
	return tt_queue_put(tracees->queue, &record);
}

static void free_thread(struct tt_tracees *tracees, struct tt_traced_thread *thread)
{
	for (size_t i = 0; i < TT_TASK_FILES; i++) {
		tracees->spare_files += thread->files[i] >= 0;
		tt_closep(&thread->files[i]);
	}
	if (!--thread->process->thread_count) {
		tt_vector_free(&thread->process->code);
		free(thread->process);
	}
	free(thread);
}

/* Without a `process`, the thread is the first of a new one. */
static struct tt_error *add_thread(struct tt_tracees *tracees, struct tt_traced_process *process,
				   pid_t tid)
{
	TT_AUTO_FREE struct tt_traced_thread *thread = malloc(sizeof(*thread));
	TT_AUTO_FREE struct tt_traced_process *fresh = process ? NULL : calloc(1, sizeof(*fresh));
	TT_TRY_ALLOC(thread && (process || fresh) &&
		     tt_vector_reserve(&tracees->threads, tracees->threads.count + 1) &&
		     tt_map_put(&tracees->by_tid, (uint64_t)tid, (uint32_t)tracees->threads.count));
	if (!process) {
		process = TT_TAKE(fresh);
		process->pid = tid;
	}
	*thread = (struct tt_traced_thread){
		.tid = tid, .process = process, .files = {-1, -1, -1}, .active_at = tt_now()};
	process->thread_count++;
	tracees->threads.items[tracees->threads.count++] = TT_TAKE(thread);
	return NULL;
}

static struct tt_error *add_threads(struct tt_tracees *tracees, struct tt_traced_process *process)
{
	TT_AUTO_NAMES names = {0};
	TT_TRY(tt_directory_list(&names, "/proc/%d/task", process->pid));
	tt_vector_each(name, &names) {
		pid_t tid = (pid_t)strtol(*name, NULL, 10);
		if (!tt_tracees_find(tracees, tid))
			TT_TRY(add_thread(tracees, process, tid));
	}
	return NULL;
}

struct tt_error *tt_tracees_add(struct tt_tracees *tracees, pid_t pid)
{
	return tt_tracees_find(tracees, pid) ? NULL : add_thread(tracees, NULL, pid);
}

static struct tt_error *add_children(struct tt_tracees *tracees, struct tt_traced_thread *thread)
{
	char *text = read_file(tracees, thread, TT_FILE_CHILDREN);
	if (text && *text)
		thread->had_child_at = tt_now();
	for (pid_t child; text && (child = (pid_t)strtol(text, &text, 10)) > 0;)
		TT_TRY(tt_tracees_add(tracees, child));
	return NULL;
}

struct tt_error *tt_tracees_discover(struct tt_tracees *tracees, struct tt_traced_thread *thread)
{
	if (thread->state.thread_count != thread->process->thread_count)
		TT_TRY(add_threads(tracees, thread->process));
	return add_children(tracees, thread);
}

struct tt_error *tt_tracees_announce(struct tt_tracees *tracees, struct tt_traced_thread *thread)
{
	struct tt_traced_process *process = thread->process;
	const struct tt_task_state *state = &thread->state;
	struct tt_traced_thread *leader = tt_tracees_find(tracees, process->pid);
	/* A new process is told as an exec too: its parent's mappings may have changed since. */
	if (process->program != state->program) {
		process->program = state->program;
		process->code.count = 0;
		const char *name = state->name;
		if (leader && leader != thread && tt_tracees_read_state(tracees, leader))
			name = leader->state.name;
		TT_TRY(tell(tracees, thread,
			    (struct tt_record){.kind = TT_RECORD_EXEC, .name = name}));
	}
	if (!thread->told_name[0] && thread->tid != process->pid) {
		uint32_t pid = (uint32_t)process->pid;
		TT_TRY(tell(tracees, thread,
			    (struct tt_record){.kind = TT_RECORD_FORK, .parent = {pid, pid}}));
	}
	if (strcmp(thread->told_name, state->name) == 0)
		return NULL;
	memcpy(thread->told_name, state->name, sizeof(thread->told_name));
	return tell(tracees, thread,
		    (struct tt_record){.kind = TT_RECORD_NAME, .name = state->name});
}

static int compare_with_mapping(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct tt_raw_mapping *mapping = item;
	return address < mapping->start ? -1 : address - mapping->start >= mapping->length;
}

static const struct tt_raw_mapping *code_at(const struct tt_traced_process *process,
					    uint64_t address)
{
	return process->code.count ? bsearch(&address, process->code.items, process->code.count,
					     sizeof(*process->code.items), compare_with_mapping)
				   : NULL;
}

bool tt_tracees_knows_code(const struct tt_traced_process *process, uint64_t address)
{
	return code_at(process, address);
}

bool tt_tracees_code_is_due(struct tt_traced_thread *thread, uint64_t now)
{
	/* New code cannot run without a page fault, even where it replaces code of its size. */
	struct tt_traced_process *process = thread->process;
	uint64_t age = now - TT_MIN(now, process->code_read_at);
	process->code_may_differ |= thread->state.faults != thread->told_faults ||
				    thread->state.memory_size != process->memory_size ||
				    age > CODE_LIFETIME;
	thread->told_faults = thread->state.faults;
	process->memory_size = thread->state.memory_size;
	return process->code_may_differ && age > CODE_TIME_SHARE * process->code_read_cost;
}

struct code_reading {
	struct tt_queue *queue;
	struct tt_traced_process *process;
	TT_VECTOR(struct tt_raw_mapping) code;
};

static struct tt_error *take_mapping(void *context, const struct tt_record *record)
{
	struct code_reading *reading = context;
	struct tt_raw_mapping mapping = record->mapping;
	mapping.path = NULL;
	TT_TRY_ALLOC(tt_vector_push(&reading->code, mapping));
	const struct tt_raw_mapping *known = code_at(reading->process, mapping.start);
	if (known && known->start == mapping.start && known->length == mapping.length &&
	    known->offset == mapping.offset && known->inode == mapping.inode)
		return NULL;
	return tt_queue_put(reading->queue, record);
}

struct tt_error *tt_tracees_read_code(struct tt_tracees *tracees, struct tt_traced_thread *thread)
{
	struct tt_traced_process *process = thread->process;
	struct code_reading reading = {tracees->queue, process, {0}};
	uint64_t start = tt_clock_read(CLOCK_THREAD_CPUTIME_ID);
	struct tt_error *error = tt_procfs_mappings((uint32_t)process->pid, (uint32_t)thread->tid,
						    &(struct tt_sink){take_mapping, &reading});
	process->code.count = 0;
	if (!error && !tt_vector_append(&process->code, reading.code.items, reading.code.count))
		error = tt_error_no_memory();
	tt_vector_free(&reading.code);
	process->code_read_cost = tt_clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	process->code_read_at = tt_now();
	process->code_may_differ = false;
	return error;
}

struct tt_error *tt_tracees_bury(struct tt_tracees *tracees)
{
	for (size_t i = tracees->threads.count; i--;) {
		struct tt_traced_thread *thread = tracees->threads.items[i];
		if (!thread->gone || thread->hold != TT_FREE)
			continue;
		/* During an exec by another thread, a read can catch the old leader's end. */
		if (thread->tid == thread->process->pid && tt_tracees_read_state(tracees, thread)) {
			thread->gone = false;
			continue;
		}
		if (thread->told_name[0] ||
		    (thread->tid == thread->process->pid && thread->process->program))
			TT_TRY(tell(tracees, thread, (struct tt_record){.kind = TT_RECORD_EXIT}));
		struct tt_traced_thread *last = tracees->threads.items[--tracees->threads.count];
		tracees->threads.items[i] = last;
		tt_map_probe(&tracees->by_tid, (uint64_t)last->tid)->value = (uint32_t)i;
		tt_map_remove(&tracees->by_tid, (uint64_t)thread->tid);
		thread->process->lost_thread = true;
		free_thread(tracees, thread);
	}
	return NULL;
}

struct tt_error *tt_tracees_discover_heirs(struct tt_tracees *tracees)
{
	for (size_t i = 0; i < tracees->threads.count; i++) {
		struct tt_traced_thread *thread = tracees->threads.items[i];
		if (thread->tid != thread->process->pid || !thread->process->lost_thread)
			continue;
		thread->process->lost_thread = false;
		TT_TRY(add_threads(tracees, thread->process));
		TT_TRY(add_children(tracees, thread));
	}
	return NULL;
}

void tt_tracees_free(struct tt_tracees *tracees)
{
	tt_vector_each(thread, &tracees->threads)
		free_thread(tracees, *thread);
	tt_vector_free(&tracees->threads);
	tt_vector_free(&tracees->text);
	tt_map_free(&tracees->by_tid);
}
