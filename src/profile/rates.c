#include "profile/rates.h"

#include <inttypes.h>
#include <math.h>

/* Samples that stand for less of the kernel's count than this are worth a warning. */
#define FAIR_SHARE 0.9

/* The nanoseconds over which an event's samples were taken. */
static uint64_t sampled_time(const struct tt_profile_info *info, const struct tt_event_info *event,
			     uint64_t count)
{
	uint64_t cpu_time = info->user_time + info->system_time;
	if (strcmp(event->unit, "ns") != 0)
		return TT_MAX(info->duration, cpu_time);
	/* A clock counts in both modes, whichever it samples. */
	uint64_t busy = count ? count : cpu_time;
	return TT_MAX(event->user_only ? info->user_time : busy, event->weight);
}

static bool warn_of_shortfall(struct tt_profile *profile, const struct tt_event_info *event,
			      const struct tt_event_rate *rate)
{
	double covered = (double)event->weight + (double)rate->last_period;
	if (!strcmp(event->unit, "ns") || covered >= FAIR_SHARE * (double)rate->count)
		return true;
	const struct tt_outcome *outcome = &profile->outcome;
	return tt_profile_warn(
		profile, "the samples of %s stand for %" PRIu64 " of the %" PRIu64 " counted: %s",
		event->name, event->weight, rate->count,
		outcome->lost || outcome->throttled
			? "samples were lost or throttled, so choose a longer period or a lower rate"
			: "threads ended part of the way to a sample, so choose a shorter period (-c)");
}

bool tt_rates_summarise(struct tt_profile *profile, struct tt_profile_info *info)
{
	struct tt_event_rate *rates =
		tt_arena_alloc(&profile->text, info->event_count * sizeof(*rates));
	if (!rates)
		return false;
	for (size_t i = 0; i < info->event_count; i++) {
		const struct tt_event_info *event = &info->events[i];
		uint64_t count = profile->events.items[i].count;
		double seconds = (double)sampled_time(info, event, count) / (double)TT_SECOND;
		rates[i] = (struct tt_event_rate){
			.achieved = seconds > 0 ? (double)event->samples / seconds : 0,
			.count = count,
			.last_period = event->period};
		/* Its waits are sampled as they come, at no rate. */
		if (!strcmp(event->name, "wall-clock"))
			rates[i].achieved = NAN;
	}
	tt_vector_each(change, &profile->rate_changes)
		if (change->kind == TT_RATE_PERIOD)
			rates[change->event].last_period = change->period;
	info->rates = rates;
	info->rate_changes = profile->rate_changes.items;
	info->rate_change_count = profile->rate_changes.count;
	for (size_t i = 0; i < info->event_count; i++)
		if (!warn_of_shortfall(profile, &info->events[i], &rates[i]))
			return false;
	return true;
}
