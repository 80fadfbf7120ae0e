#include "source/live.h"

#include "base/clock.h"
#include "source/attach.h"
#include "source/gearbox.h"
#include "source/procfs.h"

/* How long the kernel takes to write a sample. */
#define SAMPLE_LATENCY (30 * TT_MICROSECOND)
/* After this many intervals without a sample, the program is asleep and visits become rare. */
enum {
	PATIENCE = 50
};
#define IDLE_VISITS (10 * TT_MILLISECOND)
/* A task that is born during a shift may miss half of it. */
#define SHIFT_AGAIN_AFTER TT_MILLISECOND
/* Counts are read no more often than this, and for at most one part in so many of the time. */
#define COUNT_INTERVAL (10 * TT_MILLISECOND)
#define COUNT_TIME_SHARE 200

struct live {
	struct tt_source source;
	struct tt_request *request;
	struct tt_sizes sizes;
	struct tt_taps taps;
	struct tt_lanes lanes;
	struct tt_attaching attaching;
	struct tt_gearbox gearbox;
	uint64_t shift_again_at;
	uint64_t count_at; /* When to read the counts next. */
	uint64_t interval; /* Between two samples of a busy thread. */
};

static struct tt_error *start(struct tt_source *source, const struct tt_sink *sink)
{
	struct live *live = (struct live *)source;
	const struct tt_request *request = live->request;
	if (request->target == TT_TARGET_COMMAND)
		return NULL;
	/* What changes while /proc is read must show in the rings. Samples would only pile up. */
	const struct tt_tap *tracker = live->taps.all.items;
	tt_taps_switch(&live->taps, tracker->role, true);
	TT_TRY(tt_procfs_describe(request, tracker->attr.mmap_data, sink));
	if (tracker->role == TT_TAP_TRACKS)
		tt_taps_switch(&live->taps, TT_TAP_SAMPLES | TT_TAP_COUNTS, true);
	return NULL;
}

static struct tt_error *tell_count(const struct live *live, enum tt_record_kind kind,
				   uint32_t event, const struct tt_sink *sink)
{
	uint64_t count = live->lanes.saw_doubles ? 0 : tt_taps_count(&live->taps, event);
	return sink->take(sink->context, &(struct tt_record){.kind = kind,
							     .event = event,
							     .time = tt_now(),
							     .total = {count}});
}

/* The counts are read first, so that they hold no event whose sample is still to come. */
static struct tt_error *drain_with_counts(struct live *live, const struct tt_sink *sink)
{
	uint64_t start = tt_clock_read(CLOCK_THREAD_CPUTIME_ID);
	tt_taps_read(&live->taps, TT_TAP_COUNTS);
	uint64_t cost = tt_clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	live->count_at = tt_now() + TT_MAX(COUNT_INTERVAL, COUNT_TIME_SHARE * cost);
	TT_TRY(tt_lanes_drain(&live->lanes, sink));
	tt_vector_each(tap, &live->taps.all)
		if (tap->role == TT_TAP_COUNTS)
			TT_TRY(tell_count(live, TT_RECORD_COUNT, tap->event->index, sink));
	return NULL;
}

static struct tt_error *drain(struct tt_source *source, const struct tt_sink *sink)
{
	struct live *live = (struct live *)source;
	return live->count_at && tt_now() >= live->count_at ? drain_with_counts(live, sink)
							    : tt_lanes_drain(&live->lanes, sink);
}

/* Fits the copy to the most bytes of stack that a sample has needed lately, or repeats the last
 * shift `again`. Returns whether the gear has changed. */
static bool shift_gear(struct live *live, const struct tt_moment *moment, bool again)
{
	bool was_small = live->gearbox.small;
	bool small = tt_gearbox_choose(&live->gearbox, moment->depth, moment->now);
	if (small == was_small && !again)
		return false;
	/* In this order a mapping or a fork may be told twice, which is harmless, but is never
	 * missed. */
	tt_taps_switch(&live->taps, small ? TT_TAP_SMALL_GEAR : TT_TAP_SAMPLES, true);
	tt_taps_switch(&live->taps, small ? TT_TAP_SAMPLES : TT_TAP_SMALL_GEAR, false);
	return small != was_small;
}

/* Only a lone clock has gears, and a clock has no strides. */
static void shift(struct live *live, struct tt_moment *moment)
{
	bool again = live->shift_again_at && moment->now >= live->shift_again_at;
	if (live->sizes.has_small_gear ? shift_gear(live, moment, again)
				       : tt_taps_shift_strides(&live->taps, again))
		live->shift_again_at = moment->now + SHIFT_AGAIN_AFTER;
	else if (again)
		live->shift_again_at = 0;
	if (live->shift_again_at)
		moment->wake_at = TT_MIN(moment->wake_at, live->shift_again_at);
}

/* Our own timer costs the program nothing, where a wake-up by the kernel costs it an interrupt. */
static uint64_t next_sample_time(const struct live *live, uint64_t now)
{
	uint64_t last = live->lanes.last_sample_at;
	if (now - last > PATIENCE * live->interval)
		return now + TT_MAX(live->interval, IDLE_VISITS);
	return last + ((now - last) / live->interval + 1) * live->interval + SAMPLE_LATENCY;
}

static struct tt_error *visit(struct tt_source *source, struct tt_moment *moment)
{
	struct live *live = (struct live *)source;
	TT_TRY(tt_attach_stragglers(&live->attaching, live->request, &live->taps, &live->lanes,
				    moment->now));
	if (live->attaching.sweep_at)
		moment->wake_at = TT_MIN(moment->wake_at, live->attaching.sweep_at);
	shift(live, moment);
	if (live->sizes.follows_samples && !live->request->thrifty)
		moment->wake_at = TT_MIN(moment->wake_at, next_sample_time(live, moment->now));
	return NULL;
}

static struct tt_error *stop(struct tt_source *source, const struct tt_sink *sink)
{
	struct live *live = (struct live *)source;
	tt_taps_switch(&live->taps, ~(unsigned)TT_TAP_FOLLOWS, false);
	tt_taps_read(&live->taps, ~(unsigned)TT_TAP_FOLLOWS);
	TT_TRY(tt_lanes_drain(&live->lanes, sink));
	uint64_t lost = 0;
	uint32_t event_count = 0;
	tt_vector_each(tap, &live->taps.all) {
		lost += tap->lost;
		event_count = TT_MAX(event_count, tap->event->index + 1);
	}
	/* A ring tells of a loss only when another record follows it. */
	if (lost > live->lanes.lost)
		TT_TRY(sink->take(sink->context,
				  &(struct tt_record){.kind = TT_RECORD_LOST,
						      .time = tt_now(),
						      .lost = lost - live->lanes.lost}));
	for (uint32_t event = 0; event < event_count; event++)
		TT_TRY(tell_count(live, TT_RECORD_TOTAL, event, sink));
	return NULL;
}

static void close_live(struct tt_source *source)
{
	struct live *live = (struct live *)source;
	if (!live)
		return;
	tt_taps_close(&live->taps);
	tt_lanes_close(&live->lanes);
	tt_map_free(&live->attaching.covered);
	tt_vector_free(&source->fds);
	free(live);
}
TT_DEFINE_CLEANUP(struct tt_source, close_live)

/* While gears shift, both count, which only a clock can afford. */
static bool can_shift_gear(const struct tt_request *request)
{
	const struct perf_event_attr *attr = &request->events.items->attr;
	return request->events.count == 1 && request->target != TT_TARGET_PROCESSES &&
	       !request->off_cpu && attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
		attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static struct tt_error *open_taps(struct live *live)
{
	struct tt_request *request = live->request;
	live->sizes.has_small_gear &= can_shift_gear(request);
	TT_TRY(tt_taps_plan(&live->taps, request, &live->sizes));
	tt_vector_each(tap, &live->taps.all)
		if (tap->role == TT_TAP_COUNTS)
			live->count_at = tt_now();
	if (request->target == TT_TARGET_PROCESSES) {
		live->lanes.expects_doubles = true;
		return tt_attach(&live->attaching, request, &live->taps, &live->lanes);
	}
	pid_t task = request->target == TT_TARGET_COMMAND ? request->pids.items[0] : -1;
	tt_vector_each(lane, &live->lanes.all)
		TT_TRY(tt_taps_open(&live->taps, task, lane->cpu, lane->fd));
	tt_vector_each(lane, &live->lanes.all)
		lane->doorbell = tt_doorbell_open(task, lane->cpu);
	return NULL;
}

struct tt_error *tt_live_open(struct tt_request *request, struct tt_source **out)
{
	static const struct tt_source_ops ops = {start, drain, visit, stop, close_live};
	struct live *live = calloc(1, sizeof(*live));
	TT_TRY_ALLOC(live);
	TT_CLEANUP(close_livep) struct tt_source *source = &live->source;
	double rate = 0;
	tt_vector_each(event, &request->events)
		rate += event->follows ? 0 : event->rate;
	live->request = request;
	live->interval = (uint64_t)((double)TT_SECOND / rate);
	live->lanes.taps = &live->taps;
	TT_TRY(tt_lanes_open(&live->lanes, request, rate, &live->sizes));
	TT_TRY(open_taps(live));

	size_t count = live->lanes.all.count;
	*source = (struct tt_source){.ops = &ops,
				     .doorbell_count = count,
				     .cpu_count = (uint32_t)count,
				     .stack_copy = live->sizes.stack_copy};
	TT_TRY_ALLOC(tt_vector_extend(&source->fds, 2 * count) && source->fds.items);
	for (size_t i = 0; i < count; i++) {
		const struct tt_lane *lane = &live->lanes.all.items[i];
		source->fds.items[i] = (struct pollfd){.fd = lane->fd, .events = POLLIN};
		source->fds.items[count + i] =
			(struct pollfd){.fd = lane->doorbell.fd, .events = POLLIN};
	}
	*out = TT_TAKE(source);
	return NULL;
}
