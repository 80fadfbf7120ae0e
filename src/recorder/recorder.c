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
	if (recorder->opts.duration &&
	    __builtin_add_overflow(recorder->started_at, recorder->opts.duration, &stop))
		stop = UINT64_MAX;
	if (recorder->child.dismissed_at)
		stop = TT_MIN(stop, recorder->child.dismissed_at + DISMISSAL_GRACE);
	return stop;
}

static void attend(struct tt_recorder *recorder)
{
	if (recorder->child.pid)
		tt_child_attend(&recorder->child);
	tt_binaries_check(&recorder->stretch->pipeline.tasks.binaries);
	recorder->doorbell_budget = DOORBELL_RINGS;
	recorder->over = recorder->child.ended || recorder->fds.items[TT_WAIT_STOP].revents ||
			 (recorder->targets.ids.count && tt_targets_wait(&recorder->targets, 0));
}

/* Takes what has arrived, and lets each part of the flow attend to its own business. */
static struct tt_error *take_records(struct tt_recorder *recorder, struct tt_moment *moment)
{
	struct tt_source *source = recorder->source;
	struct tt_unwinder *unwinder = &recorder->stretch->pipeline.unwinder;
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
	TT_TRY(tt_recorder_start_schedule(recorder));
	while (!recorder->over && !recorder->setback) {
		struct tt_moment moment = {.wake_at = TT_MIN(attend_at, stopping_time(recorder))};
		TT_TRY(take_records(recorder, &moment));
		if (moment.now >= stopping_time(recorder))
			break;
		if (moment.now >= write_at) {
			TT_TRY(tt_stretch_store(recorder->stretch, moment.now, moment.now));
			write_at = moment.now + WRITE_INTERVAL;
		}
		TT_TRY(tt_recorder_keep_schedule(recorder, &moment));
		if (sleep_until(recorder, moment.wake_at) || moment.now >= attend_at) {
			attend(recorder);
			attend_at = moment.now + ATTEND_INTERVAL;
		}
	}
	return NULL;
}

/* A command that starts a daemon ends at once, and leaves a recording with next to nothing. */
static struct tt_error *warn_of_survivors(struct tt_recorder *recorder)
{
	const struct tt_process *survivor =
		recorder->child.ended ? tt_tasks_survivor(&recorder->stretch->pipeline.tasks)
				      : NULL;
	if (survivor)
		TT_TRY_ALLOC(tt_profile_warn(
			recorder->stretch->profile,
			"%s (%u) outlived the command, and was not recorded from then on; keep it in the foreground, or have the command wait for it",
			survivor->name, survivor->pid));
	return NULL;
}

static struct tt_error *note_command_end(struct tt_recorder *recorder)
{
	struct tt_outcome *outcome = &recorder->stretch->profile->outcome;
	/* Its CPU time is that of all the stretches. */
	outcome->ended = recorder->child.ended && !recorder->opts.rotate;
	outcome->wait_status = recorder->child.wait_status;
	outcome->user_time = tt_timeval_nanoseconds(recorder->child.usage.ru_utime);
	outcome->system_time = tt_timeval_nanoseconds(recorder->child.usage.ru_stime);
	return warn_of_survivors(recorder);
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
	TT_TRY(tt_recorder_warn(recorder));
	/* The samples are safe before naming starts, which can take a while. */
	TT_TRY(tt_stretch_store(recorder->stretch, tt_now(), UINT64_MAX));
	close_source(recorder);
	if (recorder->opts.watch)
		return tt_recorder_show_watcher(recorder, tt_now());
	TT_TRY(tt_stretch_finish(recorder->stretch, recorder->opts.progress,
				 recorder->opts.progress_context));
	return recorder->rotation.output ? tt_rotation_end(&recorder->rotation, recorder->stretch)
					 : NULL;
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
	tt_stretch_close(TT_TAKE(recorder->stretch));
	tt_error_free(tt_rotation_wait(&recorder->rotation));
}

struct tt_error *tt_recorder_run(struct tt_recorder *recorder)
{
	if (!recorder->stretch)
		return tt_errorf(TT_ERR_ARGUMENT, "this recorder has run already");
	struct tt_error *error = sample_until_done(recorder);
	if (!error)
		error = finish(recorder);
	stop_recording(recorder);
	if (!recorder->setback)
		return error;
	tt_error_free(error);
	return TT_TAKE(recorder->setback);
}

const char *tt_recorder_last_file(const struct tt_recorder *recorder)
{
	size_t count = recorder->rotation.finished.count;
	return count ? recorder->rotation.finished.items[count - 1] : NULL;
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
	tt_profile_close(recorder->plan);
	tt_rotation_close(&recorder->rotation);
	tt_targets_free(&recorder->targets);
	tt_error_free(recorder->refusal);
	tt_closep(&recorder->stop_fd);
	free(recorder);
}
