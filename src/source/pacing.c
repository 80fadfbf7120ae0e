#include "source/pacing.h"

#include <math.h>

#include "source/standby.h"
#include "source/strides.h"

/* A CPU was busy between two samples of one thread that are no further apart. */
#define BUSY_GAP (10 * TT_MILLISECOND)
/* A new period is told when it differs from the last one told by this factor. */
#define NOTABLE_CHANGE 1.125
/* The most of a period by which one sample's weight makes up for the debt. */
#define INSTALMENT 0.25
/* The share of all events so far by which the weights may be ahead or behind. */
#define TOLERANCE 0.005
/* More than that is paid after this many of the governor's windows without a sample. */
#define PATIENCE 2
/* For how long a sample in reserve keeps the program's labels from being forgotten. */
#define LABEL_TIME (50 * TT_MILLISECOND)

struct sighting {
	uint64_t time;
	uint32_t tid;
};

/* One of the profile's events. */
struct pacer {
	struct tt_strides strides; /* All zeros if it is not governed. */
	struct tt_governor kept;
	uint64_t told_period;
	double debt;	 /* Events by which chance has left the weights short; as often negative. */
	double progress; /* Toward the next sample to keep, which is due at 1. */
	/* A rate is for each busy CPU, or else by the wall clock. */
	uint64_t observed_until;
	double surplus; /* Of busy time over wall time, not yet observed. */
	TT_VECTOR(struct sighting) last_on_cpu;
	/* Events that the carrier has told of, that only the kernel's count has, and in weights. */
	uint64_t carried, missed, paid;
	uint64_t paid_at, hurried_at;
	struct tt_standby standby;
};

struct pacing {
	struct tt_sink next;
	TT_VECTOR(struct pacer) pacers;
};

static double in_seconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / (double)TT_SECOND;
}

static struct tt_error *tell_period(const struct pacing *pacing, struct pacer *pacer)
{
	double period = round(pacer->kept.period);
	double told = (double)pacer->told_period;
	if (period < told * NOTABLE_CHANGE && told < period * NOTABLE_CHANGE)
		return NULL;
	pacer->told_period = (uint64_t)period;
	return pacing->next.take(pacing->next.context,
				 &(struct tt_record){.kind = TT_RECORD_PERIOD,
						     .event = pacer->strides.first->index,
						     .time = pacer->observed_until,
						     .period = pacer->told_period});
}

/* Progress outlasts a change of period, so that an event's chance of being kept stays one in the
 * period of its own time. The first periods are only guesses, and there the events are carried over
 * instead. */
static void govern(struct pacer *pacer, double events, double seconds)
{
	struct tt_governor former = pacer->kept;
	pacer->kept = tt_governor_step(former, events, seconds);
	if (former.settled)
		pacer->debt += (pacer->progress - 0.5) * (former.period - pacer->kept.period);
	else
		pacer->progress *= former.period / pacer->kept.period;
}

static double owed(const struct pacer *pacer)
{
	return (double)(int64_t)(pacer->carried + pacer->missed - pacer->paid);
}

static double tolerance(const struct pacer *pacer)
{
	return floor(TOLERANCE * (double)(pacer->carried + pacer->missed));
}

/* The events that a sample of the carrier stands for, or 0 if it is not kept. To weigh it by those
 * since the last one would give the end of each burst to the code that runs next. */
static double due_to(struct pacer *pacer, uint64_t events)
{
	double period = pacer->kept.period;
	if ((double)events >= period)
		return (double)events;
	pacer->progress += (double)events / period;
	double periods = floor(pacer->progress);
	pacer->progress -= periods;
	return periods * period;
}

/* While the period is a large part of all events, as in a short program, chance does not even out,
 * and the tolerance sets the weight. */
static uint64_t weigh(struct pacer *pacer, double due)
{
	double most = INSTALMENT * due;
	double weight = round(due + TT_MAX(-most, fmin(pacer->debt, most)));
	double highest = owed(pacer) + tolerance(pacer);
	weight = fmax(weight, owed(pacer) - tolerance(pacer));
	pacer->debt = weight > highest ? 0 : pacer->debt - (weight - due);
	return (uint64_t)fmax(fmin(weight, highest), 1);
}

static struct tt_error *pay(const struct pacing *pacing, struct pacer *pacer,
			    struct tt_record sample, uint64_t weight)
{
	sample.sample.period = weight;
	pacer->paid += weight;
	pacer->paid_at = pacer->observed_until;
	pacer->standby.events = 0;
	return pacing->next.take(pacing->next.context, &sample);
}

/* Gives all that is owed to the sample in reserve. */
static struct tt_error *settle(const struct pacing *pacing, struct pacer *pacer)
{
	if (pacer->standby.sample.kind != TT_RECORD_SAMPLE || owed(pacer) <= 0)
		return NULL;
	pacer->debt = pacer->progress = 0;
	return pay(pacing, pacer, pacer->standby.sample, (uint64_t)owed(pacer));
}

/* Drops the sample in reserve, and tells of its thread's exit unless another event's needs it. */
static struct tt_error *dismiss(const struct pacing *pacing, struct pacer *pacer)
{
	struct tt_record exit = pacer->standby.exit;
	pacer->standby.sample.kind = pacer->standby.exit.kind = TT_RECORD_OTHER;
	if (exit.kind != TT_RECORD_EXIT)
		return NULL;
	tt_vector_each(other, &pacing->pacers)
		if (other->standby.exit.kind == TT_RECORD_EXIT &&
		    other->standby.exit.tid == exit.tid)
			return NULL;
	return pacing->next.take(pacing->next.context, &exit);
}

static struct tt_error *reserve(const struct pacing *pacing, struct pacer *pacer,
				const struct tt_record *sample)
{
	TT_TRY(dismiss(pacing, pacer));
	return tt_standby_keep(&pacer->standby, sample);
}

/* There were `events` more by `time`, which kept a CPU busy for `busy`. */
static struct tt_error *observe(const struct pacing *pacing, struct pacer *pacer, uint64_t time,
				uint64_t events, uint64_t busy)
{
	uint64_t since = pacer->observed_until ? pacer->observed_until : time;
	pacer->observed_until = TT_MAX(time, since);
	double wall = in_seconds(pacer->observed_until - since);
	/* Busy time is known only afterwards, so wall time that was observed meanwhile is owed. */
	pacer->surplus = TT_MAX(pacer->surplus - wall, -in_seconds(BUSY_GAP)) + in_seconds(busy);
	double seconds = wall + TT_MAX(pacer->surplus, 0);
	pacer->surplus = TT_MIN(pacer->surplus, 0);
	govern(pacer, (double)events, seconds);
	tt_strides_observe(&pacer->strides, (double)events, seconds, pacer->observed_until);
	return tell_period(pacing, pacer);
}

static struct tt_error *take_sample(const struct pacing *pacing, struct pacer *pacer,
				    const struct tt_record *record)
{
	const struct tt_raw_sample *sample = &record->sample;
	TT_TRY_ALLOC(tt_vector_extend(&pacer->last_on_cpu, (size_t)sample->cpu + 1));
	struct sighting *last = &pacer->last_on_cpu.items[sample->cpu];
	uint64_t gap = record->time - last->time;
	uint64_t busy = last->tid == record->tid && gap <= BUSY_GAP ? gap : 0;
	*last = (struct sighting){record->time, record->tid};
	TT_TRY(observe(pacing, pacer, record->time, sample->period, busy));
	pacer->carried += sample->period;
	pacer->paid_at = pacer->paid_at ?: record->time;
	double due = due_to(pacer, sample->period);
	/* The period has shrunk since a burst, whose events are not this sample's. */
	bool overdue = owed(pacer) > tolerance(pacer) + (1 + INSTALMENT) * due + 1;
	if (due > 0 && !overdue) {
		TT_TRY(reserve(pacing, pacer, record));
		return pay(pacing, pacer, *record, weigh(pacer, due));
	}
	if (tt_standby_draw(&pacer->standby, sample->period))
		TT_TRY(reserve(pacing, pacer, record));
	return due > 0 ? settle(pacing, pacer) : NULL;
}

/* The carrier misses what is lost, and the unfinished stride of each task and of each shift. */
static void take_count(struct pacer *pacer, uint64_t count)
{
	if (!count)
		return;
	uint64_t missed = count - TT_MIN(count, pacer->carried);
	pacer->debt += (double)missed - (double)pacer->missed;
	if (missed > pacer->missed && pacer->standby.sample.kind == TT_RECORD_SAMPLE)
		pacer->standby.events += missed - pacer->missed;
	pacer->missed = missed;
}

static struct tt_error *take_exit(const struct pacing *pacing, const struct tt_record *record)
{
	bool waits = false;
	tt_vector_each(pacer, &pacing->pacers) {
		tt_strides_note_exit(&pacer->strides);
		struct tt_standby *standby = &pacer->standby;
		if (standby->sample.kind == TT_RECORD_SAMPLE &&
		    standby->sample.tid == record->tid) {
			standby->exit = *record;
			waits = true;
		}
	}
	return waits ? NULL : pacing->next.take(pacing->next.context, record);
}

static uint64_t patience(const struct pacer *pacer)
{
	return (uint64_t)(PATIENCE * tt_governor_window(&pacer->kept) * (double)TT_SECOND);
}

/* No other sample may follow, so it is used while it can be; but seldom, to keep the rate. */
static struct tt_error *give_up_standby(const struct pacing *pacing, struct pacer *pacer,
					uint64_t time)
{
	if (owed(pacer) > tolerance(pacer) &&
	    (!pacer->hurried_at || time > pacer->hurried_at + patience(pacer))) {
		pacer->hurried_at = time;
		TT_TRY(settle(pacing, pacer));
	}
	pacer->standby.events = 0;
	return dismiss(pacing, pacer);
}

static struct pacer *pacer_of(const struct pacing *pacing, const struct tt_record *record)
{
	return record->event < pacing->pacers.count &&
			       pacing->pacers.items[record->event].strides.first
		       ? &pacing->pacers.items[record->event]
		       : NULL;
}

static struct tt_error *take(void *context, const struct tt_record *record)
{
	struct pacing *pacing = context;
	struct pacer *own = pacer_of(pacing, record);
	if (own && record->kind == TT_RECORD_SAMPLE)
		return take_sample(pacing, own, record);
	if (own && (record->kind == TT_RECORD_COUNT || record->kind == TT_RECORD_TOTAL))
		take_count(own, record->total.count);
	if (record->kind == TT_RECORD_COUNT)
		return NULL;
	if (record->kind == TT_RECORD_EXIT)
		return take_exit(pacing, record);
	tt_vector_each(pacer, &pacing->pacers)
		if (tt_standby_is_spoiled_by(&pacer->standby, record))
			TT_TRY(give_up_standby(pacing, pacer, record->time));
	return pacing->next.take(pacing->next.context, record);
}

/* Silence is evidence too: a long stride gives no samples of an event that has become rare. */
static struct tt_error *observe_silence(const struct pacing *pacing, struct pacer *pacer,
					struct tt_moment *moment)
{
	uint64_t stride = pacer->strides.chosen;
	if (stride <= 1)
		return NULL;
	TT_TRY(observe(pacing, pacer, moment->drained_until, 0, 0));
	uint64_t wait = (uint64_t)(tt_governor_window(&pacer->strides.carrier) * (double)TT_SECOND);
	moment->wake_at =
		TT_MIN(moment->wake_at, moment->now + (pacer->strides.chosen == stride ? wait : 0));
	return NULL;
}

static struct tt_error *visit(void *context, struct tt_moment *moment)
{
	struct pacing *pacing = context;
	uint64_t delivered_until = moment->drained_until;
	tt_vector_each(pacer, &pacing->pacers) {
		TT_TRY(observe_silence(pacing, pacer, moment));
		if (owed(pacer) <= tolerance(pacer) ||
		    pacer->standby.sample.kind != TT_RECORD_SAMPLE)
			continue;
		uint64_t due_at = pacer->paid_at + patience(pacer);
		if (moment->drained_until >= due_at) {
			TT_TRY(settle(pacing, pacer));
			pacer->paid_at = moment->drained_until;
			continue;
		}
		moment->wake_at = TT_MIN(moment->wake_at, due_at);
		if (moment->drained_until < pacer->standby.sample.time + LABEL_TIME)
			delivered_until = TT_MIN(delivered_until, pacer->standby.sample.time);
	}
	moment->drained_until = delivered_until;
	return NULL;
}

static struct tt_error *finish(void *context, uint64_t now)
{
	(void)now;
	struct pacing *pacing = context;
	tt_vector_each(pacer, &pacing->pacers) {
		TT_TRY(settle(pacing, pacer));
		TT_TRY(dismiss(pacing, pacer));
	}
	return NULL;
}

static void close_pacing(void *context)
{
	struct pacing *pacing = context;
	if (!pacing)
		return;
	tt_vector_each(pacer, &pacing->pacers) {
		tt_vector_free(&pacer->last_on_cpu);
		tt_vector_free(&pacer->standby.bytes);
	}
	tt_vector_free(&pacing->pacers);
	free(pacing);
}
TT_DEFINE_CLEANUP(struct pacing, close_pacing)

static struct pacer pacer_for(struct tt_sampled_event *event, enum tt_target target)
{
	return (struct pacer){
		.strides = {.first = event,
			    .per_task = target != TT_TARGET_SYSTEM,
			    .carrier = {.rate = TT_MAX(event->wanted, TT_CARRIER_RATE),
					.period = 1},
			    .chosen = event->attr.freq ? 0 : event->attr.sample_period},
		.kept = {.rate = event->wanted, .period = 1}};
}

struct tt_error *tt_pacing_open(const struct tt_request *request, struct tt_sink next,
				struct tt_stage *stage)
{
	TT_CLEANUP(close_pacingp) struct pacing *pacing = calloc(1, sizeof(*pacing));
	TT_TRY_ALLOC(pacing);
	pacing->next = next;
	tt_vector_each(event, &request->events) {
		if (event->wanted <= 0)
			continue;
		TT_TRY_ALLOC(tt_vector_extend(&pacing->pacers, (size_t)event->index + 1));
		struct pacer *pacer = &pacing->pacers.items[event->index];
		if (!pacer->strides.first)
			*pacer = pacer_for(event, request->target);
		pacer->strides.end = event + 1;
	}
	if (pacing->pacers.count)
		*stage = (struct tt_stage){.sink = {take, TT_TAKE(pacing)},
					   .visit = visit,
					   .finish = finish,
					   .close = close_pacing};
	return NULL;
}
