#include "recorder/recorder.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "source/waits.h"

/* With the settling time, this bounds what a killed recorder loses. */
#define WRITE_INTERVAL (400 * TT_MILLISECOND)
#define ATTEND_INTERVAL (100 * TT_MILLISECOND)
/* In each of those intervals. A just-in-time compiler or a build would ring all the time. */
enum {
	DOORBELL_RINGS = 40
};
/* How long a command that was told to end gets before the file is finished without it. */
#define DISMISSAL_GRACE (2 * TT_SECOND)

/* Brings the profile up to date for writing. */
static struct tt_error *gather(struct tt_recorder *recorder, uint64_t settled_until)
{
	struct tt_pipeline *pipeline = &recorder->pipeline;
	recorder->profile->outcome.duration = tt_now() - recorder->profile->origin.clock_start;
	return tt_pipeline_flush(pipeline, settled_until);
}

/* Returns whether the recording may be over. */
static bool sleep_until(struct tt_recorder *recorder, uint64_t time)
{
	uint64_t now = tt_now();
	struct timespec timeout = tt_timespec(time - TT_MIN(time, now));
	struct pollfd *fds = recorder->fds.items;
	size_t first_doorbell = recorder->fds.count - recorder->source->doorbell_count;
	size_t count = recorder->doorbell_budget ? recorder->fds.count : first_doorbell;
	ppoll(fds, count, &timeout, NULL);
	bool child_stirred = false;
	for (size_t i = 0; i < count; i++) {
		recorder->doorbell_budget -=
			i >= first_doorbell && fds[i].revents && recorder->doorbell_budget;
		child_stirred |= fds[i].revents & POLLHUP || (i < TT_WAIT_SOURCE && fds[i].revents);
		/* A ring whose tasks have all gone would wake us for ever. */
		if (fds[i].revents & POLLHUP)
			fds[i].fd = -1;
	}
	return child_stirred;
}

static uint64_t stopping_time(const struct tt_recorder *recorder)
{
	uint64_t stop = UINT64_MAX;
	if (recorder->opts.duration && __builtin_add_overflow(recorder->profile->origin.clock_start,
							      recorder->opts.duration, &stop))
		stop = UINT64_MAX;
	if (recorder->child.dismissed_at)
		stop = TT_MIN(stop, recorder->child.dismissed_at + DISMISSAL_GRACE);
	return stop;
}

static void attend(struct tt_recorder *recorder)
{
	if (recorder->child.pid)
		tt_child_attend(&recorder->child);
	tt_binaries_check(&recorder->pipeline.tasks.binaries);
	recorder->doorbell_budget = DOORBELL_RINGS;
	recorder->over = recorder->child.ended || recorder->fds.items[TT_WAIT_STOP].revents ||
			 (recorder->targets.ids.count && tt_targets_wait(&recorder->targets, 0));
}

/* Takes what has arrived, and lets each part of the flow attend to its own business. */
static struct tt_error *take_records(struct tt_recorder *recorder, struct tt_moment *moment)
{
	struct tt_source *source = recorder->source;
	struct tt_unwinder *unwinder = &recorder->pipeline.unwinder;
	moment->drained_until = tt_now();
	TT_TRY(source->ops->drain(source, &recorder->sink));
	moment->now = tt_now();
	moment->depth = unwinder->deepest;
	unwinder->deepest = 0;
	TT_TRY(source->ops->visit(source, moment));
	for (const struct tt_stage *stage = recorder->stages;
	     stage < recorder->stages + TT_STAGE_COUNT; stage++)
		if (stage->visit)
			TT_TRY(stage->visit(stage->sink.context, moment));
	TT_TRY_ALLOC(tt_note_reader_release(&recorder->labeller.notes, moment->drained_until));
	return tt_unwinder_probe(unwinder, moment->now, &moment->wake_at);
}

static struct tt_error *sample_until_done(struct tt_recorder *recorder)
{
	uint64_t attend_at = 0;
	uint64_t write_at = 0;
	while (!recorder->over) {
		struct tt_moment moment = {.wake_at = TT_MIN(attend_at, stopping_time(recorder))};
		TT_TRY(take_records(recorder, &moment));
		if (moment.now >= stopping_time(recorder))
			break;
		if (moment.now >= write_at) {
			if (!write_at)
				TT_TRY(tt_writer_commit(recorder->writer));
			TT_TRY(gather(recorder, moment.now));
			TT_TRY(tt_writer_append(recorder->writer, recorder->profile));
			write_at = moment.now + WRITE_INTERVAL;
		}
		if (sleep_until(recorder, moment.wake_at) || moment.now >= attend_at) {
			attend(recorder);
			attend_at = moment.now + ATTEND_INTERVAL;
		}
	}
	return write_at ? NULL : tt_writer_commit(recorder->writer);
}

static uint64_t nanoseconds_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * TT_SECOND + (uint64_t)time.tv_usec * TT_MICROSECOND;
}

/* A command that starts a daemon ends at once, and leaves a recording with next to nothing. */
static struct tt_error *warn_of_survivors(struct tt_recorder *recorder)
{
	const struct tt_process *survivor =
		recorder->child.ended ? tt_tasks_survivor(&recorder->pipeline.tasks) : NULL;
	if (survivor)
		TT_TRY_ALLOC(tt_profile_warn(
			recorder->profile,
			"%s (%u) outlived the command, and was not recorded from then on; keep it in the foreground, or have the command wait for it",
			survivor->name, survivor->pid));
	return NULL;
}

static struct tt_error *note_command_end(struct tt_recorder *recorder)
{
	struct tt_outcome *outcome = &recorder->profile->outcome;
	outcome->ended = recorder->child.ended;
	outcome->wait_status = recorder->child.wait_status;
	outcome->user_time = nanoseconds_of(recorder->child.usage.ru_utime);
	outcome->system_time = nanoseconds_of(recorder->child.usage.ru_stime);
	return warn_of_survivors(recorder);
}

static struct tt_error *warn_of_hidden_waits(struct tt_recorder *recorder)
{
	uint32_t pid = tt_waits_hidden_process(&recorder->stages[TT_STAGE_WAITS]);
	if (pid)
		TT_TRY_ALLOC(tt_profile_warn(
			recorder->profile,
			"the waits of process %u, and of any like it, are under [no stack], as it may not be traced: it is non-dumpable, or Yama or another security module protects it; record with CAP_SYS_PTRACE, as root has",
			pid));
	return NULL;
}

static void close_source(struct tt_recorder *recorder)
{
	struct tt_source *source = TT_TAKE(recorder->source);
	if (source)
		source->ops->close(source);
}

static struct tt_error *finish(struct tt_recorder *recorder)
{
	TT_TRY(tt_waits_look_last(&recorder->stages[TT_STAGE_WAITS]));
	uint64_t end = tt_now();
	TT_TRY(recorder->source->ops->stop(recorder->source, &recorder->sink));
	for (const struct tt_stage *stage = recorder->stages;
	     stage < recorder->stages + TT_STAGE_COUNT; stage++)
		if (stage->finish)
			TT_TRY(stage->finish(stage->sink.context, end));
	if (recorder->request.target == TT_TARGET_COMMAND)
		TT_TRY(note_command_end(recorder));
	TT_TRY(warn_of_hidden_waits(recorder));
	TT_TRY(tt_labeller_warn(&recorder->labeller, recorder->profile));
	/* The samples are safe before naming starts, which can take a while. */
	TT_TRY(gather(recorder, UINT64_MAX));
	TT_TRY(tt_writer_append(recorder->writer, recorder->profile));
	close_source(recorder);
	TT_TRY(tt_pipeline_name(&recorder->pipeline, recorder->opts.progress,
				recorder->opts.progress_context));
	return tt_writer_finish(recorder->writer, recorder->profile);
}

static void stop_recording(struct tt_recorder *recorder)
{
	close_source(recorder);
	for (struct tt_stage *stage = recorder->stages; stage < recorder->stages + TT_STAGE_COUNT;
	     stage++) {
		if (stage->close)
			stage->close(stage->sink.context);
		*stage = (struct tt_stage){0};
	}
	tt_writer_close(TT_TAKE(recorder->writer));
	if (recorder->pipeline.profile)
		tt_pipeline_free(&recorder->pipeline);
	recorder->pipeline.profile = NULL;
	tt_profile_close(TT_TAKE(recorder->profile));
}

struct tt_error *tt_recorder_run(struct tt_recorder *recorder)
{
	if (!recorder->profile)
		return tt_errorf(TT_ERR_ARGUMENT, "this recorder has run already");
	struct tt_error *error = sample_until_done(recorder);
	if (!error)
		error = finish(recorder);
	stop_recording(recorder);
	return error;
}

void tt_recorder_stop(struct tt_recorder *recorder)
{
	int saved = errno;
	eventfd_write(recorder->stop_fd, 1);
	errno = saved;
}

bool tt_recorder_command_runs(const struct tt_recorder *recorder)
{
	return recorder->child.pid && !recorder->child.ended;
}

int tt_recorder_wait(struct tt_recorder *recorder)
{
	if (recorder->child.pid)
		tt_child_wait(&recorder->child);
	return recorder->child.wait_status;
}

void tt_recorder_close(struct tt_recorder *recorder)
{
	if (!recorder)
		return;
	stop_recording(recorder);
	tt_child_close(&recorder->child);
	tt_labeller_close(&recorder->labeller);
	tt_vector_free(&recorder->fds);
	tt_plan_free(&recorder->request);
	tt_vector_free(&recorder->request.pids);
	tt_targets_free(&recorder->targets);
	tt_error_free(recorder->refusal);
	tt_closep(&recorder->stop_fd);
	free(recorder);
}
