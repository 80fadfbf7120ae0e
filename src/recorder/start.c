/* From the options to a source that samples. */
#include <errno.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/shortage.h"
#include "kernel/schedule.h"
#include "recorder/origin.h"
#include "recorder/recorder.h"
#include "source/live.h"
#include "source/pacing.h"
#include "source/tracer/tracer.h"
#include "source/waits.h"

#define SHORTEST_STRETCH (100 * TT_MILLISECOND)
#define WATCH_INTERVAL (2 * TT_SECOND)
/* A recording that is only watched starts afresh this often, which bounds its memory. */
#define WATCHED_STRETCH (120 * TT_SECOND)

static struct tt_error *add_process_of(struct tt_request *request, int thread)
{
	char path[32];
	char number[16];
	(void)snprintf(path, sizeof(path), "/proc/%d/status", thread);
	pid_t pid = tt_file_field(path, "Tgid", number, sizeof(number))
			    ? (pid_t)strtol(number, NULL, 10)
			    : thread;
	tt_vector_each(known, &request->pids)
		if (*known == pid)
			return NULL;
	TT_TRY_ALLOC(tt_vector_push(&request->pids, pid));
	return NULL;
}

static struct tt_error *choose_target(struct tt_recorder *recorder)
{
	struct tt_request *request = &recorder->request;
	struct tt_targets *targets = &recorder->targets;
	bool system = recorder->opts.flags & TT_RECORD_SYSTEM;
	if (system && recorder->opts.pids)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT,
				  "both processes and the whole system were asked for"),
			"choose one; a report on the whole system can be narrowed to a process");
	if (system)
		request->target = TT_TARGET_SYSTEM;
	if (!recorder->opts.pids)
		return NULL;
	request->target = TT_TARGET_PROCESSES;
	TT_TRY(tt_targets_parse(targets, TT_STAT_PROCESSES, recorder->opts.pids, ""));
	/* A thread's ID, as `top -H` shows it, stands for its process. */
	tt_vector_each(id, &targets->ids)
		TT_TRY(add_process_of(request, *id));
	targets->ids.count = 0;
	TT_TRY_ALLOC(tt_vector_append(&targets->ids, request->pids.items, request->pids.count));
	return NULL;
}

static struct tt_error *open_output(struct tt_recorder *recorder)
{
	struct tt_record_opts *opts = &recorder->opts;
	const char *output = opts->output ? opts->output : TT_DEFAULT_PROFILE;
	if (opts->watch) {
		opts->watch_interval = opts->watch_interval ?: WATCH_INTERVAL;
		opts->rotate = WATCHED_STRETCH;
		recorder->request.thrifty = true;
		return NULL;
	}
	if (opts->keep && !opts->rotate)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT,
				  "only a recording that rotates has files to keep"),
			"say how long each file lasts, as in --rotate 60");
	if (!opts->rotate)
		return tt_writer_open(output, &recorder->writer);
	if (opts->rotate < SHORTEST_STRETCH || opts->rotate > INT64_MAX)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
						   "cannot start a new file every %g s",
						   (double)opts->rotate / TT_SECOND),
					 "choose at least 0.1 s");
	TT_TRY(tt_rotation_start(&recorder->rotation, output, opts->keep));
	return tt_rotation_open(&recorder->rotation, &recorder->writer);
}

struct tt_error *tt_recorder_new(const struct tt_record_opts *opts, struct tt_recorder **out)
{
	TT_CLEANUP(tt_recorder_closep) struct tt_recorder *recorder = calloc(1, sizeof(*recorder));
	TT_TRY_ALLOC(recorder);
	recorder->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (recorder->stop_fd < 0)
		return tt_error_system(errno, "cannot start a recording");
	TT_TRY_ALLOC(recorder->plan = tt_profile_new());
	TT_TRY(tt_opts_copy(&recorder->opts, sizeof(recorder->opts), opts));
	opts = &recorder->opts;
	TT_TRY(tt_plan_request(opts, recorder->plan, &recorder->request));
	TT_TRY(choose_target(recorder));
	TT_TRY(open_output(recorder));
	recorder->shedding = (struct tt_shedding){1 << 16, 30 * TT_SECOND};
	tt_note_reader_open(&recorder->labeller.notes);
	*out = TT_TAKE(recorder);
	return NULL;
}

static struct tt_error *choose_source(struct tt_recorder *recorder)
{
	struct tt_request *request = &recorder->request;
	struct tt_error *error = tt_live_open(request, &recorder->source);
	bool is_self = request->pids.count && request->pids.items[0] == getpid();
	if (!error || is_self || !tt_tracer_serves(request))
		return error;
	struct tt_shortage_mark mark = tt_shortage_mark();
	if (!tt_perf_is_refused())
		return tt_unless_short(mark, error, "start sampling");
	recorder->refusal = error;
	recorder->plan->origin.traced = true;
	if (request->events.items[0].rate > TT_TRACER_HIGHEST_RATE)
		TT_TRY_ALLOC(tt_profile_warn(
			recorder->plan,
			"sampled at %d Hz instead of %g, the most that ptrace allows",
			TT_TRACER_HIGHEST_RATE, request->events.items[0].rate));
	TT_CLEANUP(tt_error_freep)
	struct tt_error *second = tt_tracer_open(
		request, request->target == TT_TARGET_COMMAND ? &recorder->child : NULL,
		&recorder->source);
	if (!second || tt_error_kind(second) != TT_ERR_REFUSED)
		return TT_TAKE(second);
	return tt_error_remedied(tt_errorf(TT_ERR_REFUSED, "%s; and %s", tt_error_cause(error),
					   tt_error_cause(second)),
				 "%s; or %s", tt_error_remedy(error), tt_error_remedy(second));
}

static struct tt_error *open_stages(struct tt_recorder *recorder)
{
	static struct tt_error *(*const open[])(const struct tt_request *, struct tt_sink,
						struct tt_stage *) = {
		[TT_STAGE_PACING] = tt_pacing_open, [TT_STAGE_WAITS] = tt_waits_open};
	recorder->sink = recorder->opts.rotate ? tt_recorder_current_sink(recorder)
					       : tt_pipeline_sink(&recorder->stretch->pipeline);
	for (size_t i = TT_STAGE_COUNT; i--;) {
		TT_TRY(open[i](&recorder->request, recorder->sink, &recorder->stages[i]));
		if (recorder->stages[i].sink.take)
			recorder->sink = recorder->stages[i].sink;
	}
	return NULL;
}

static struct tt_error *list_fds(struct tt_recorder *recorder)
{
	TT_TRY_ALLOC(tt_vector_extend(&recorder->fds, TT_WAIT_SOURCE));
	struct pollfd *fds = recorder->fds.items;
	for (size_t i = 0; i < TT_CHILD_POLL_COUNT; i++)
		fds[i].fd = -1;
	if (recorder->child.pid)
		tt_child_poll_fds(&recorder->child, fds);
	fds[TT_WAIT_STOP] = (struct pollfd){.fd = recorder->stop_fd, .events = POLLIN};
	TT_TRY_ALLOC(tt_vector_append(&recorder->fds, recorder->source->fds.items,
				      recorder->source->fds.count));
	return NULL;
}

struct tt_error *tt_recorder_open_source(struct tt_recorder *recorder, char *const command[])
{
	recorder->shortages = tt_shortage_mark();
	struct tt_profile *profile = recorder->plan;
	TT_TRY(choose_source(recorder));
	TT_TRY(list_fds(recorder));
	struct tt_source *source = recorder->source;
	tt_plan_confirm(&recorder->request, profile);
	profile->origin.cpu_count = source->cpu_count;
	profile->origin.stack_copy = source->stack_copy;
	TT_TRY(tt_origin_describe(profile, &recorder->request, command));
	TT_TRY(tt_stretch_open(profile, &recorder->request, &recorder->labeller,
			       TT_TAKE(recorder->writer), &recorder->stretch));
	TT_TRY(open_stages(recorder));
	if (source->ops->start)
		TT_TRY(source->ops->start(source, &recorder->sink));
	/* To learn of every process takes a while, in which nothing is sampled. */
	if (recorder->request.target == TT_TARGET_SYSTEM)
		tt_origin_start_clock(recorder->stretch->profile);
	recorder->started_at = recorder->stretch->profile->origin.clock_start;
	return NULL;
}

/* After the fork, so that the command keeps the limits and the scheduling that it was given. */
static void take_over_process(const struct tt_recorder *recorder)
{
	if (!(recorder->opts.flags & TT_RECORD_STAND_IN))
		return;
	tt_file_limit_raise();
	tt_schedule_promptly();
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
	TT_TRY(tt_child_fork(&recorder->child, argv,
			     recorder->opts.flags & TT_RECORD_STAND_IN ? TT_CHILD_STAND_IN : 0,
			     tt_note_reader_setting(&recorder->labeller.notes)));
	take_over_process(recorder);
	if (recorder->request.target == TT_TARGET_COMMAND)
		TT_TRY_ALLOC(tt_vector_push(&recorder->request.pids, recorder->child.pid));
	TT_TRY(tt_recorder_open_source(recorder, argv));
	TT_TRY(tt_child_release(&recorder->child));
	*out = TT_TAKE(recorder);
	return NULL;
}

struct tt_error *tt_recorder_attach(const struct tt_record_opts *opts, struct tt_recorder **out)
{
	TT_CLEANUP(tt_recorder_closep) struct tt_recorder *recorder = NULL;
	TT_TRY(tt_recorder_new(opts, &recorder));
	TT_TRY_ALLOC(recorder);
	if (recorder->request.target == TT_TARGET_COMMAND)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "there is nothing to attach to"),
			"set pids, or TT_RECORD_SYSTEM");
	take_over_process(recorder);
	TT_TRY(tt_recorder_open_source(recorder, NULL));
	*out = TT_TAKE(recorder);
	return NULL;
}

const struct tt_error *tt_recorder_refusal(const struct tt_recorder *recorder)
{
	return recorder->refusal;
}
