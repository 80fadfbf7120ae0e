/* When a stretch gives way to the next, when it sheds its stacks, and when a watcher sees it. */
#include "base/clock.h"
#include "recorder/recorder.h"
#include "source/waits.h"

/* How far back a watcher sees, and how soon it first does. */
#define WATCHED_TIME (10 * TT_SECOND)
#define WATCH_REST_FACTOR 200
#define LONGEST_WATCH_REST (4 * TT_SECOND)
#define FIRST_WATCH (500 * TT_MILLISECOND)
#define FULL_DISK_RETRY TT_SECOND

static struct tt_error *pass_to_current(void *context, const struct tt_record *record)
{
	struct tt_sink sink = tt_pipeline_sink(&((struct tt_recorder *)context)->stretch->pipeline);
	/* The kernel's totals are those of all the stretches. */
	return record->kind == TT_RECORD_TOTAL ? NULL : sink.take(sink.context, record);
}

struct tt_sink tt_recorder_current_sink(struct tt_recorder *recorder)
{
	return (struct tt_sink){pass_to_current, recorder};
}

static struct tt_error *warn_of_shortage(struct tt_recorder *recorder)
{
	TT_CLEANUP(tt_error_freep)
	struct tt_error *error =
		tt_unless_short(recorder->shortages, NULL, "read every file that they need");
	recorder->shortages = tt_shortage_mark();
	if (error)
		TT_TRY_ALLOC(tt_profile_warn(recorder->stretch->profile,
					     "stacks and names may be incomplete: %s; %s",
					     tt_error_cause(error), tt_error_remedy(error)));
	return NULL;
}

struct tt_error *tt_recorder_warn(struct tt_recorder *recorder)
{
	TT_TRY(warn_of_shortage(recorder));
	uint32_t pid = tt_waits_hidden_process(&recorder->stages[TT_STAGE_WAITS]);
	if (pid)
		TT_TRY_ALLOC(tt_profile_warn(
			recorder->stretch->profile,
			"the waits of process %u, and of any like it, are under [no stack], as it may not be traced: it is non-dumpable, or Yama or another security module protects it; record with CAP_SYS_PTRACE, as root has",
			pid));
	return tt_labeller_warn(&recorder->labeller, recorder->stretch->profile);
}

struct tt_error *tt_recorder_start_schedule(struct tt_recorder *recorder)
{
	recorder->rotate_at = recorder->started_at + recorder->opts.rotate;
	recorder->watch_at =
		recorder->started_at + TT_MIN(recorder->opts.watch_interval, FIRST_WATCH);
	recorder->shed_at = recorder->started_at + recorder->shedding.age;
	recorder->retry_at = recorder->started_at + FULL_DISK_RETRY;
	recorder->stretch->survives_full_disk = recorder->rotation.output;
	return recorder->stretch->writer ? tt_writer_commit(recorder->stretch->writer) : NULL;
}

/* The stacks that the stages had shelved are gone. */
static struct tt_error *renew_stages(struct tt_recorder *recorder)
{
	for (size_t i = 0; i < TT_STAGE_COUNT; i++)
		if (recorder->stages[i].renew)
			TT_TRY(recorder->stages[i].renew(recorder->stages[i].sink.context));
	return NULL;
}

static struct tt_error *shed_if_due(struct tt_recorder *recorder, uint64_t now)
{
	struct tt_stretch *stretch = recorder->stretch;
	size_t nodes = recorder->shedding.nodes;
	/* Only branches are in the index. A few very deep stacks would just be written again. */
	if (now < recorder->shed_at || !stretch->writer || stretch->profile->stacks.count < nodes ||
	    stretch->profile->stack_index.count < nodes / 16)
		return NULL;
	recorder->shed_at = now + recorder->shedding.age;
	TT_TRY(tt_stretch_shed_stacks(stretch, now));
	return renew_stages(recorder);
}

/* The source runs on meanwhile, so every sample is in one stretch or the other. */
static struct tt_error *change_stretch(struct tt_recorder *recorder, struct tt_writer *writer)
{
	struct tt_rotation *rotation = &recorder->rotation;
	TT_CLEANUP(tt_stretch_closep) struct tt_stretch *next = NULL;
	TT_TRY(tt_stretch_open(recorder->plan, &recorder->request, &recorder->labeller, writer,
			       &next));
	TT_TRY_ALLOC(next);
	next->survives_full_disk = rotation->output;
	next->cut_off = rotation->output && !writer;
	TT_TRY(tt_recorder_warn(recorder));
	TT_TRY(tt_stretch_store(recorder->stretch, next->profile->origin.clock_start, UINT64_MAX));
	TT_TRY(tt_stretch_succeed(next, recorder->stretch));
	TT_CLEANUP(tt_stretch_closep) struct tt_stretch *before = recorder->stretch;
	recorder->stretch = TT_TAKE(next);
	if (rotation->output)
		TT_TRY(tt_rotation_retire(rotation, TT_TAKE(before)));
	TT_TRY(tt_rotation_warn(rotation, recorder->stretch->profile));
	return renew_stages(recorder);
}

/* Before it is due, the stretch changes only if the next gets a file. When it is due, it changes
 * even on a full disk, so that memory does not grow. */
static struct tt_error *rotate(struct tt_recorder *recorder, bool is_due)
{
	struct tt_rotation *rotation = &recorder->rotation;
	struct tt_writer *writer = NULL;
	struct tt_error *error = rotation->output ? tt_rotation_next(rotation, &writer) : NULL;
	if (error && !tt_means_full_disk(tt_error_number(error))) {
		recorder->setback = error;
		return NULL;
	}
	if (error) {
		tt_error_free(error);
		if (!is_due)
			return NULL;
		tt_rotation_skip(rotation);
	}
	TT_TRY(change_stretch(recorder, writer));
	/* After a late start the next turn may be at once, and give the same name again. */
	uint64_t period = recorder->opts.rotate;
	uint64_t earliest = tt_now() + period / 2;
	if (earliest >= recorder->rotate_at)
		recorder->rotate_at += ((earliest - recorder->rotate_at) / period + 1) * period;
	return NULL;
}

struct tt_error *tt_recorder_show_watcher(struct tt_recorder *recorder, uint64_t now)
{
	struct tt_profile *recent = NULL;
	TT_TRY(tt_stretch_store(recorder->stretch, now, now));
	TT_TRY(tt_stretch_glimpse(recorder->stretch, now - TT_MIN(now, WATCHED_TIME), &recent));
	recorder->opts.watch(recorder->opts.watch_context, recent);
	return NULL;
}

struct tt_error *tt_recorder_keep_schedule(struct tt_recorder *recorder, struct tt_moment *moment)
{
	const struct tt_record_opts *opts = &recorder->opts;
	TT_TRY(shed_if_due(recorder, moment->now));
	if (opts->watch && moment->now >= recorder->watch_at) {
		TT_TRY(tt_recorder_show_watcher(recorder, moment->now));
		/* Where names are dear, it looks less often. */
		uint64_t now = tt_now();
		uint64_t rest = TT_MIN((now - moment->now) * WATCH_REST_FACTOR, LONGEST_WATCH_REST);
		recorder->watch_at = now + TT_MAX(rest, opts->watch_interval);
	}
	/* While the last file is still being named, this one grows longer. */
	if (!opts->rotate || recorder->rotation.busy)
		return NULL;
	bool is_due = moment->now >= recorder->rotate_at;
	if (is_due || (recorder->stretch->cut_off && moment->now >= recorder->retry_at)) {
		recorder->retry_at = moment->now + FULL_DISK_RETRY;
		TT_TRY(rotate(recorder, is_due));
	}
	moment->wake_at = TT_MIN(moment->wake_at, recorder->rotate_at);
	return NULL;
}
