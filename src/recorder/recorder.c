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
/* How far back a watcher sees, and how soon it first does. */
#define WATCHED_TIME (10 * TT_SECOND)
#define FIRST_WATCH (500 * TT_MILLISECOND)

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

static struct tt_error *relay(void *context, const struct tt_record *record)
{
	struct tt_sink sink = tt_pipeline_sink(&((struct tt_recorder *)context)->stretch->pipeline);
	/* The kernel's totals are those of all the stretches. */
	return record->kind == TT_RECORD_TOTAL ? NULL : sink.take(sink.context, record);
}

struct tt_sink tt_recorder_relay(struct tt_recorder *recorder)
{
	return (struct tt_sink){relay, recorder};
}

static struct tt_error *commit(const struct tt_stretch *stretch)
{
	return stretch->writer ? tt_writer_commit(stretch->writer) : NULL;
}

/* The source runs on meanwhile, so every sample is in one stretch or the other. */
static struct tt_error *rotate(struct tt_recorder *recorder)
{
	struct tt_rotation *rotation = &recorder->rotation;
	struct tt_writer *writer = NULL;
	TT_TRY(tt_rotation_wait(rotation));
	if (rotation->output)
		TT_TRY(tt_rotation_open(rotation, &writer));
	TT_CLEANUP(tt_stretch_closep) struct tt_stretch *other = NULL;
	TT_TRY(tt_stretch_open(recorder->plan, &recorder->request, &recorder->labeller, writer,
			       &other));
	TT_TRY_ALLOC(other);
	TT_TRY(tt_labeller_warn(&recorder->labeller, recorder->stretch->profile));
	TT_TRY(tt_stretch_store(recorder->stretch, other->profile->origin.clock_start, UINT64_MAX));
	TT_TRY(tt_stretch_succeed(other, recorder->stretch));
	TT_TRY(commit(other));
	struct tt_stretch *before = recorder->stretch;
	recorder->stretch = other;
	other = before;
	if (rotation->output)
		TT_TRY(tt_rotation_retire(rotation, TT_TAKE(other)));
	for (size_t i = 0; i < TT_STAGE_COUNT; i++)
		if (recorder->stages[i].renew)
			TT_TRY(recorder->stages[i].renew(recorder->stages[i].sink.context));
	return NULL;
}

static struct tt_error *show_watcher(struct tt_recorder *recorder, uint64_t now)
{
	struct tt_profile *recent = NULL;
	TT_TRY(tt_stretch_store(recorder->stretch, now, now));
	TT_TRY(tt_stretch_glimpse(recorder->stretch, now - TT_MIN(now, WATCHED_TIME), &recent));
	recorder->opts.watch(recorder->opts.watch_context, recent);
	return NULL;
}

static struct tt_error *keep_schedule(struct tt_recorder *recorder, struct tt_moment *moment)
{
	const struct tt_record_opts *opts = &recorder->opts;
	if (opts->watch && moment->now >= recorder->watch_at) {
		TT_TRY(show_watcher(recorder, moment->now));
		recorder->watch_at = tt_now() + opts->watch_interval;
	}
	/* While the last file is still being named, this one grows longer. */
	if (!opts->rotate || recorder->rotation.busy)
		return NULL;
	if (moment->now >= recorder->rotate_at) {
		TT_TRY(rotate(recorder));
		recorder->rotate_at +=
			((moment->now - recorder->rotate_at) / opts->rotate + 1) * opts->rotate;
	}
	moment->wake_at = TT_MIN(moment->wake_at, recorder->rotate_at);
	return NULL;
}

static struct tt_error *sample_until_done(struct tt_recorder *recorder)
{
	uint64_t attend_at = 0;
	uint64_t write_at = 0;
	recorder->rotate_at = recorder->started_at + recorder->opts.rotate;
	recorder->watch_at =
		recorder->started_at + TT_MIN(recorder->opts.watch_interval, FIRST_WATCH);
	TT_TRY(commit(recorder->stretch));
	while (!recorder->over) {
		struct tt_moment moment = {.wake_at = TT_MIN(attend_at, stopping_time(recorder))};
		TT_TRY(take_records(recorder, &moment));
		if (moment.now >= stopping_time(recorder))
			break;
		if (moment.now >= write_at) {
			TT_TRY(tt_stretch_store(recorder->stretch, moment.now, moment.now));
			write_at = moment.now + WRITE_INTERVAL;
		}
		TT_TRY(keep_schedule(recorder, &moment));
		if (sleep_until(recorder, moment.wake_at) || moment.now >= attend_at) {
			attend(recorder);
			attend_at = moment.now + ATTEND_INTERVAL;
		}
	}
	return NULL;
}

static uint64_t nanoseconds_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * TT_SECOND + (uint64_t)time.tv_usec * TT_MICROSECOND;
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
	outcome->user_time = nanoseconds_of(recorder->child.usage.ru_utime);
	outcome->system_time = nanoseconds_of(recorder->child.usage.ru_stime);
	return warn_of_survivors(recorder);
}

static struct tt_error *warn_of_hidden_waits(struct tt_recorder *recorder)
{
	uint32_t pid = tt_waits_hidden_process(&recorder->stages[TT_STAGE_WAITS]);
	if (pid)
		TT_TRY_ALLOC(tt_profile_warn(
			recorder->stretch->profile,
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
	TT_TRY(tt_labeller_warn(&recorder->labeller, recorder->stretch->profile));
	/* The samples are safe before naming starts, which can take a while. */
	TT_TRY(tt_stretch_store(recorder->stretch, tt_now(), UINT64_MAX));
	close_source(recorder);
	if (recorder->opts.watch)
		return show_watcher(recorder, tt_now());
	TT_TRY(tt_stretch_finish(recorder->stretch, recorder->opts.progress,
				 recorder->opts.progress_context));
	return recorder->rotation.output ? tt_rotation_end(&recorder->rotation) : NULL;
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
	return error;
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
	tt_vector_free(&recorder->request.pids);
	tt_targets_free(&recorder->targets);
	tt_error_free(recorder->refusal);
	tt_closep(&recorder->stop_fd);
	free(recorder);
}
