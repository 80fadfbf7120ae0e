#include "source/pacing.h"

#include <math.h>

#include "source/governor.h"

/* A CPU was busy between two samples of one thread that are no further apart. */
#define BUSY_GAP (10 * TT_MILLISECOND)
/* A new period is told when it differs from the last one told by this factor. */
#define NOTABLE_CHANGE 1.125
/* A longer stride must fit with this much to spare, or a steady program would swing between two. */
#define SPARE 1.25
/* A task should take this many strides in its life, unless that makes the carrier much faster
 * than the rate below. */
#define STRIDES_IN_A_LIFE 32
#define HURRIED_RATE 4000
/* Room for the shortest stride above 1, which an event keeps through a lull this long. */
#define SHORT_STRIDE_ROOM 10
#define LULL (250 * TT_MILLISECOND)
/* The most of a period by which one sample's weight makes up for the debt. */
#define INSTALMENT 0.25

struct sighting {
	uint64_t time;
	uint32_t tid;
};

/* One of the profile's events. */
struct pacer {
	struct tt_sampled_event *first, *end; /* Its part of the request; NULL if not governed. */
	struct tt_governor kept, carrier;
	uint64_t stride; /* 0 when the kernel chooses. */
	uint64_t frequent_until;
	uint64_t told_period;
	double debt;	 /* Events by which chance has left the weights short; as often negative. */
	double progress; /* Toward the next sample to keep, which is due at 1. */
	/* A rate is for each busy CPU, or else by the wall clock. */
	uint64_t observed_until;
	double surplus; /* Of busy time over wall time, not yet observed. */
	TT_VECTOR(struct sighting) last_on_cpu;
	double life, since_exit; /* Events between two exits: as a rule, and now. */
};

struct pacing {
	struct tt_sink next;
	TT_VECTOR(struct pacer) pacers;
	bool per_task; /* Each task has a counter of its own, whose rest is lost when it exits. */
};

static double in_seconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / (double)TT_SECOND;
}

static double longest_stride(const struct pacing *pacing, const struct pacer *pacer)
{
	const struct tt_governor *carrier = &pacer->carrier;
	if (!pacing->per_task)
		return carrier->period;
	double for_life = TT_MAX(pacer->life, pacer->since_exit) / STRIDES_IN_A_LIFE;
	double for_cost = carrier->period * carrier->rate / HURRIED_RATE;
	return TT_MIN(carrier->period, TT_MAX(for_life, for_cost));
}

/* The longest of the event's strides that fits in `room`. */
static uint64_t stride_within(const struct pacer *pacer, double room)
{
	uint64_t chosen = 1;
	for (const struct tt_sampled_event *event = pacer->first; event < pacer->end; event++) {
		uint64_t stride = event->attr.sample_period;
		if (!event->follows &&
		    (double)stride * (stride > pacer->stride ? SPARE : 1) <= room)
			chosen = stride;
	}
	return chosen;
}

/* To sample every event floods the rings at the next burst, so it must have been rare a while. */
static void choose_stride(const struct pacing *pacing, struct pacer *pacer)
{
	if (stride_within(pacer, pacer->carrier.period) > 1)
		pacer->frequent_until = pacer->observed_until + LULL;
	double room = longest_stride(pacing, pacer);
	if (pacer->observed_until < pacer->frequent_until)
		room = TT_MAX(room, SHORT_STRIDE_ROOM);
	uint64_t chosen = stride_within(pacer, room);
	pacer->stride = chosen;
	for (struct tt_sampled_event *event = pacer->first; event < pacer->end; event++)
		event->rests = !event->follows && event->attr.sample_period != chosen;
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
						     .event = pacer->first->index,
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

/* What a sample of the carrier weighs, or 0 if it is not kept. To weigh it by the events since the
 * last one would give the end of each burst to the code that runs next. */
static uint64_t weigh(struct pacer *pacer, uint64_t events)
{
	double period = pacer->kept.period;
	if ((double)events >= period)
		return events;
	pacer->progress += (double)events / period;
	if (pacer->progress < 1)
		return 0;
	double due = floor(pacer->progress) * period;
	pacer->progress -= floor(pacer->progress);
	double most = INSTALMENT * period;
	double weight = round(due + TT_MAX(-most, fmin(pacer->debt, most)));
	pacer->debt -= weight - due;
	return (uint64_t)weight;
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
	pacer->carrier = tt_governor_step(pacer->carrier, (double)events, seconds);
	pacer->since_exit += (double)events;
	if (pacer->stride)
		choose_stride(pacing, pacer);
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
	uint64_t weight = weigh(pacer, sample->period);
	if (!weight)
		return NULL;
	struct tt_record kept = *record;
	kept.sample.period = weight;
	return pacing->next.take(pacing->next.context, &kept);
}

static struct tt_error *take(void *context, const struct tt_record *record)
{
	struct pacing *pacing = context;
	if (record->kind == TT_RECORD_SAMPLE && record->event < pacing->pacers.count &&
	    pacing->pacers.items[record->event].first)
		return take_sample(pacing, &pacing->pacers.items[record->event], record);
	if (record->kind == TT_RECORD_EXIT) {
		tt_vector_each(pacer, &pacing->pacers) {
			pacer->life += (pacer->since_exit - pacer->life) / 4;
			pacer->since_exit = 0;
		}
	}
	return pacing->next.take(pacing->next.context, record);
}

/* Silence is evidence too: a long stride gives no samples of an event that has become rare. */
static struct tt_error *visit(void *context, struct tt_moment *moment)
{
	struct pacing *pacing = context;
	tt_vector_each(pacer, &pacing->pacers) {
		uint64_t stride = pacer->stride;
		if (stride <= 1)
			continue;
		TT_TRY(observe(pacing, pacer, moment->drained_until, 0, 0));
		uint64_t wait = (uint64_t)(tt_governor_window(&pacer->carrier) * (double)TT_SECOND);
		moment->wake_at =
			TT_MIN(moment->wake_at, moment->now + (pacer->stride == stride ? wait : 0));
	}
	return NULL;
}

static void close_pacing(void *context)
{
	struct pacing *pacing = context;
	if (!pacing)
		return;
	tt_vector_each(pacer, &pacing->pacers)
		tt_vector_free(&pacer->last_on_cpu);
	tt_vector_free(&pacing->pacers);
	free(pacing);
}
TT_DEFINE_CLEANUP(struct pacing, close_pacing)

static struct pacer pacer_for(struct tt_sampled_event *event)
{
	return (struct pacer){
		.first = event,
		.kept = {.rate = event->wanted, .period = 1},
		.carrier = {.rate = TT_MAX(event->wanted, TT_CARRIER_RATE), .period = 1},
		.stride = event->attr.freq ? 0 : event->attr.sample_period};
}

struct tt_error *tt_pacing_open(const struct tt_request *request, struct tt_sink next,
				struct tt_stage *stage)
{
	TT_CLEANUP(close_pacingp) struct pacing *pacing = calloc(1, sizeof(*pacing));
	TT_TRY_ALLOC(pacing);
	*pacing = (struct pacing){.next = next, .per_task = request->target != TT_TARGET_SYSTEM};
	tt_vector_each(event, &request->events) {
		if (event->wanted <= 0)
			continue;
		TT_TRY_ALLOC(tt_vector_extend(&pacing->pacers, (size_t)event->index + 1));
		struct pacer *pacer = &pacing->pacers.items[event->index];
		if (!pacer->first)
			*pacer = pacer_for(event);
		pacer->end = event + 1;
	}
	if (pacing->pacers.count)
		*stage = (struct tt_stage){
			.sink = {take, TT_TAKE(pacing)}, .visit = visit, .close = close_pacing};
	return NULL;
}
