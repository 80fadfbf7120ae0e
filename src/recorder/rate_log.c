#include "recorder/rate_log.h"

struct tt_error *tt_rate_log(struct tt_profile *profile, const struct tt_record *record)
{
	if (record->event >= profile->events.count)
		return NULL;
	uint64_t start = profile->origin.clock_start;
	struct tt_rate_change change = {.time = TT_MAX(record->time, start) - start,
					.event = record->event};
	switch (record->kind) {
	case TT_RECORD_TOTAL:
		profile->events.items[record->event].count = record->total.count;
		return NULL;
	case TT_RECORD_THROTTLE:
		profile->outcome.throttled++;
		change.kind = TT_RATE_THROTTLED;
		break;
	case TT_RECORD_UNTHROTTLE:
		change.kind = TT_RATE_UNTHROTTLED;
		break;
	default:
		change.kind = TT_RATE_PERIOD;
		change.period = record->period;
	}
	TT_TRY_ALLOC(tt_vector_push(&profile->rate_changes, change));
	return NULL;
}
