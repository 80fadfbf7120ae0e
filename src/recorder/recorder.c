#include "recorder/recorder.h"

#include <math.h>

#include "base/clock.h"
#include "kernel/perf.h"
#include "kernel/schedule.h"
#include "recorder/origin.h"
#include "source/attach.h"

/* With the settling time, this bounds what a killed recorder loses. */
#define WRITE_INTERVAL (400 * TT_MILLISECOND)
#define ATTEND_INTERVAL (100 * TT_MILLISECOND)
/* In each of those intervals. A just-in-time compiler or a build would ring all the time. */
enum {
	DOORBELL_RINGS = 40
};
/* How long a command that was told to end gets before the file is finished without it. */
#define DISMISSAL_GRACE (2 * TT_SECOND)

/* After the fork, so that the command keeps the limits and the scheduling that it was given. */
static void take_over_process(void)
{
	tt_file_limit_raise();
	tt_schedule_promptly();
}

static struct tt_error *describe_sampling(struct tt_recorder *recorder,
					  const struct tt_live_request *request)
{
	struct tt_profile *profile = recorder->profile;
	struct tt_event_entry event = {
		.name = tt_profile_string(profile, request->event_name),
		.unit = tt_profile_string(profile, "ns"),
		.period = request->event.sample_period,
		.millihertz = recorder->opts.period ? 0 : (uint64_t)llround(request->rate * 1000),
		.user_only = recorder->live.attr.exclude_kernel,
	};
	TT_TRY_ALLOC(event.name != TT_NONE && event.unit != TT_NONE &&
		     tt_vector_push(&profile->events, event));
	profile->origin.cpu_count = (uint32_t)recorder->live.cpus.count;
	profile->origin.stack_copy = recorder->live.sizes.stack_copy;
	return NULL;
}

struct tt_error *tt_recorder_new(const struct tt_record_opts *opts, struct tt_recorder **out)
{
	TT_CLEANUP(tt_recorder_closep) struct tt_recorder *recorder = calloc(1, sizeof(*recorder));
	TT_TRY_ALLOC(recorder && (recorder->profile = tt_profile_new()));
	TT_TRY(tt_opts_copy(&recorder->opts, sizeof(recorder->opts), opts));
	opts = &recorder->opts;
	TT_TRY(tt_plan_sampling(opts, recorder->profile, &recorder->request));
	TT_TRY(tt_writer_open(opts->output ? opts->output : TT_DEFAULT_PROFILE, &recorder->writer));
	tt_note_reader_open(&recorder->labeller.notes);
	*out = TT_TAKE(recorder);
	return NULL;
}

struct tt_error *tt_recorder_open_source(struct tt_recorder *recorder, char *const command[])
{
	TT_TRY(tt_live_open(&recorder->live, &recorder->request));
	TT_TRY_ALLOC(tt_vector_extend(&recorder->fds,
				      TT_CHILD_POLL_COUNT + 2 * recorder->live.cpus.count));
	for (size_t i = 0; i < TT_CHILD_POLL_COUNT; i++)
		recorder->fds.items[i].fd = -1;
	tt_live_poll_fds(&recorder->live, recorder->fds.items + TT_CHILD_POLL_COUNT);
	TT_TRY(describe_sampling(recorder, &recorder->request));
	TT_TRY(tt_origin_describe(recorder->profile, command));
	tt_pipeline_start(&recorder->pipeline, recorder->profile, &recorder->labeller);
	return NULL;
}

struct tt_error *tt_recorder_launch(char *const argv[], const struct tt_record_opts *opts,
				    struct tt_recorder **out)
{
	if (!argv || !argv[0])
		return tt_errorf(TT_ERR_ARGUMENT, "there is no command to record");
	/* Before the fork: a named pipe waits for its reader, so signals must still be able to end
	 * us. */
	TT_CLEANUP(tt_recorder_closep) struct tt_recorder *recorder = NULL;
	TT_TRY(tt_recorder_new(opts, &recorder));
	TT_TRY_ALLOC(recorder);
	bool stand_in = recorder->opts.flags & TT_RECORD_STAND_IN;
	TT_TRY(tt_child_fork(&recorder->child, argv, stand_in ? TT_CHILD_STAND_IN : 0,
			     tt_note_reader_setting(&recorder->labeller.notes)));
	if (stand_in)
		take_over_process();
	recorder->request.pid = recorder->child.pid;
	TT_TRY(tt_recorder_open_source(recorder, argv));
	tt_child_poll_fds(&recorder->child, recorder->fds.items);
	TT_TRY(tt_child_release(&recorder->child));
	*out = TT_TAKE(recorder);
	return NULL;
}

/* Brings the profile up to date for writing. */
static struct tt_error *gather(struct tt_recorder *recorder, uint64_t settled_until)
{
	struct tt_pipeline *pipeline = &recorder->pipeline;
	recorder->profile->outcome.duration = tt_now() - recorder->profile->origin.clock_start;
	return tt_pipeline_flush(pipeline, settled_until);
}

/* Returns whether the child needs attention. */
static bool sleep_until(struct tt_recorder *recorder, uint64_t time)
{
	uint64_t now = tt_now();
	struct timespec timeout = tt_timespec(time - TT_MIN(time, now));
	struct pollfd *fds = recorder->fds.items;
	size_t first_doorbell = recorder->fds.count - recorder->live.cpus.count;
	size_t count = recorder->doorbell_budget ? recorder->fds.count : first_doorbell;
	ppoll(fds, count, &timeout, NULL);
	bool child_stirred = false;
	for (size_t i = 0; i < count; i++) {
		recorder->doorbell_budget -=
			i >= first_doorbell && fds[i].revents && recorder->doorbell_budget;
		child_stirred |=
			fds[i].revents & POLLHUP || (i < TT_CHILD_POLL_COUNT && fds[i].revents);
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

static bool is_over(const struct tt_recorder *recorder)
{
	return recorder->child.pid ? recorder->child.ended : recorder->fds.items[0].revents;
}

static struct tt_error *sample_until_done(struct tt_recorder *recorder)
{
	struct tt_pipeline *pipeline = &recorder->pipeline;
	const struct tt_sink sink = tt_pipeline_sink(pipeline);
	uint64_t attend_at = 0;
	uint64_t write_at = 0;
	while (!is_over(recorder)) {
		uint64_t drained_until = tt_now();
		TT_TRY(tt_live_drain(&recorder->live, &sink));
		TT_TRY_ALLOC(tt_note_reader_release(&recorder->labeller.notes, drained_until));
		TT_TRY(tt_live_sweep(&recorder->live, &recorder->request));
		uint64_t now = tt_now();
		if (now >= stopping_time(recorder))
			break;
		tt_live_adapt(&recorder->live, pipeline->unwinder.deepest, now);
		pipeline->unwinder.deepest = 0;
		if (now >= write_at) {
			if (!write_at)
				TT_TRY(tt_writer_commit(recorder->writer));
			TT_TRY(gather(recorder, now));
			TT_TRY(tt_writer_append(recorder->writer, recorder->profile));
			write_at = now + WRITE_INTERVAL;
		}
		uint64_t wake_at = TT_MIN(attend_at, stopping_time(recorder));
		wake_at = TT_MIN(wake_at, tt_live_next_visit(&recorder->live, now));
		TT_TRY(tt_unwinder_probe(&pipeline->unwinder, now, &wake_at));
		if (sleep_until(recorder, wake_at) || now >= attend_at) {
			if (recorder->child.pid)
				tt_child_attend(&recorder->child);
			tt_binaries_check(&pipeline->tasks.binaries);
			attend_at = now + ATTEND_INTERVAL;
			recorder->doorbell_budget = DOORBELL_RINGS;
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

static struct tt_error *finish(struct tt_recorder *recorder)
{
	struct tt_outcome *outcome = &recorder->profile->outcome;
	const struct tt_sink sink = tt_pipeline_sink(&recorder->pipeline);
	uint64_t lost = tt_live_stop(&recorder->live);
	TT_TRY(tt_live_drain(&recorder->live, &sink));
	tt_live_close(&recorder->live);
	outcome->lost = TT_MAX(outcome->lost, lost);
	outcome->ended = recorder->child.ended;
	outcome->wait_status = recorder->child.wait_status;
	outcome->user_time = nanoseconds_of(recorder->child.usage.ru_utime);
	outcome->system_time = nanoseconds_of(recorder->child.usage.ru_stime);
	TT_TRY(warn_of_survivors(recorder));
	TT_TRY(tt_labeller_warn(&recorder->labeller, recorder->profile));
	/* The samples are safe before naming starts, which can take a while. */
	TT_TRY(gather(recorder, UINT64_MAX));
	TT_TRY(tt_writer_append(recorder->writer, recorder->profile));
	TT_TRY(tt_pipeline_name(&recorder->pipeline, recorder->opts.progress,
				recorder->opts.progress_context));
	return tt_writer_finish(recorder->writer, recorder->profile);
}

static void stop_recording(struct tt_recorder *recorder)
{
	tt_live_close(&recorder->live);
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

bool tt_recorder_command_runs(const struct tt_recorder *recorder)
{
	return !recorder->child.ended;
}

int tt_recorder_wait(struct tt_recorder *recorder)
{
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
	free(recorder);
}
