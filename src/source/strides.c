#include "source/strides.h"

/* A longer stride must fit with this much to spare, or a steady program would swing between two. */
#define SPARE 1.25
/* A task should take this many strides in its life, unless that makes the carrier much faster
 * than the rate below. */
#define STRIDES_IN_A_LIFE 32
#define HURRIED_RATE 4000
/* Room for the shortest stride above 1, which an event keeps through a lull this long. */
#define SHORT_STRIDE_ROOM 10
#define LULL (250 * TT_MILLISECOND)

static double longest_stride(const struct tt_strides *strides)
{
	const struct tt_governor *carrier = &strides->carrier;
	if (!strides->per_task)
		return carrier->period;
	double for_life = TT_MAX(strides->life, strides->since_exit) / STRIDES_IN_A_LIFE;
	double for_cost = carrier->period * carrier->rate / HURRIED_RATE;
	return TT_MIN(carrier->period, TT_MAX(for_life, for_cost));
}

/* The longest of the event's strides that fits in `room`. */
static uint64_t stride_within(const struct tt_strides *strides, double room)
{
	uint64_t chosen = 1;
	for (const struct tt_sampled_event *event = strides->first; event < strides->end; event++) {
		uint64_t stride = event->attr.sample_period;
		if (!event->follows &&
		    (double)stride * (stride > strides->chosen ? SPARE : 1) <= room)
			chosen = stride;
	}
	return chosen;
}

/* To sample every event floods the rings at the next burst, so it must have been rare a while. */
static void choose(struct tt_strides *strides, uint64_t time)
{
	if (stride_within(strides, strides->carrier.period) > 1)
		strides->frequent_until = time + LULL;
	double room = longest_stride(strides);
	if (time < strides->frequent_until)
		room = TT_MAX(room, SHORT_STRIDE_ROOM);
	uint64_t chosen = stride_within(strides, room);
	strides->chosen = chosen;
	for (struct tt_sampled_event *event = strides->first; event < strides->end; event++)
		event->rests = !event->follows && event->attr.sample_period != chosen;
}

void tt_strides_observe(struct tt_strides *strides, double events, double seconds, uint64_t time)
{
	strides->carrier = tt_governor_step(strides->carrier, events, seconds);
	strides->since_exit += events;
	if (strides->chosen)
		choose(strides, time);
}

void tt_strides_note_exit(struct tt_strides *strides)
{
	strides->life += (strides->since_exit - strides->life) / 4;
	strides->since_exit = 0;
}
