/* A program that records itself, on a thread that is the only one not sampled. */
#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>

#include "kernel/thread.h"
#include "recorder/recorder.h"

struct tt_profiler {
	struct tt_recorder *recorder;
	pid_t pid;
	pthread_t thread;
	sem_t started;
	struct tt_error *start_error, *run_error;
};

/* The process that is recording itself, which after a fork is the parent. Labels go to one buffer,
 * so a second profiler would leave the first with stale ones. */
static _Atomic pid_t recording;

static void *record(void *context)
{
	struct tt_profiler *profiler = context;
	pthread_setname_np(pthread_self(), "ticktally");
	bool failed = (profiler->start_error = tt_recorder_open_source(profiler->recorder, NULL));
	sem_post(&profiler->started);
	if (!failed)
		profiler->run_error = tt_recorder_run(profiler->recorder);
	return NULL;
}

static void free_profiler(struct tt_profiler *profiler)
{
	if (!profiler)
		return;
	tt_recorder_close(profiler->recorder);
	free(profiler);
}
TT_DEFINE_CLEANUP(struct tt_profiler, free_profiler)

static struct tt_error *start(const struct tt_record_opts *opts, struct tt_profiler **out)
{
	TT_CLEANUP(free_profilerp) struct tt_profiler *profiler = malloc(sizeof(*profiler));
	TT_TRY_ALLOC(profiler);
	*profiler = (struct tt_profiler){.pid = getpid()};
	struct tt_record_opts own;
	char pid[16];
	TT_TRY(tt_opts_copy(&own, sizeof(own), opts));
	(void)snprintf(pid, sizeof(pid), "%d", profiler->pid);
	own.size = sizeof(own);
	own.pids = pid;
	own.flags &= ~(uint32_t)TT_RECORD_SYSTEM;
	TT_TRY(tt_recorder_new(&own, &profiler->recorder));
	sem_init(&profiler->started, 0, 0);
	int failure = tt_thread_start(&profiler->thread, NULL, record, profiler);
	if (failure)
		return tt_error_system(failure, "cannot start the profiler's thread");
	TEMP_FAILURE_RETRY(sem_wait(&profiler->started));
	if (profiler->start_error) {
		pthread_join(profiler->thread, NULL);
		return profiler->start_error;
	}
	tt_labels_send_to(tt_note_reader_path(&profiler->recorder->labeller.notes));
	*out = TT_TAKE(profiler);
	return NULL;
}

struct tt_error *tt_profiler_start(const struct tt_record_opts *opts, struct tt_profiler **out)
{
	if (atomic_exchange(&recording, getpid()) == getpid())
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "this process is already recording itself"),
			"call tt_profiler_stop first");
	struct tt_error *error = start(opts, out);
	if (error)
		recording = 0;
	return error;
}

struct tt_error *tt_profiler_stop(struct tt_profiler *profiler)
{
	/* A forked child has a copy of the handle, caught in mid-use, and not the thread. */
	if (!profiler || profiler->pid != getpid())
		return NULL;
	tt_recorder_stop(profiler->recorder);
	pthread_join(profiler->thread, NULL);
	tt_labels_send_to(NULL);
	struct tt_error *error = profiler->run_error;
	free_profiler(profiler);
	recording = 0;
	return error;
}
