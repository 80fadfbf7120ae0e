#include "count/tally.h"

#include "base/clock.h"

void tt_tally_add_usage(struct tt_tally *tally, const struct rusage *usage)
{
	struct tt_tally more;
	tt_tally_set_events(&more, usage);
	tally->voluntary += more.voluntary;
	tally->involuntary += more.involuntary;
	tally->minor += more.minor;
	tally->major += more.major;
	tally->time +=
		tt_timeval_nanoseconds(usage->ru_utime) + tt_timeval_nanoseconds(usage->ru_stime);
}

static void raise_to(uint64_t *value, uint64_t now, uint64_t base)
{
	if (now > base + *value)
		*value = now - base;
}

void tt_tally_raise(struct tt_tally *tally, const struct tt_tally *now, const struct tt_tally *base)
{
	raise_to(&tally->voluntary, now->voluntary, base->voluntary);
	raise_to(&tally->involuntary, now->involuntary, base->involuntary);
	raise_to(&tally->minor, now->minor, base->minor);
	raise_to(&tally->major, now->major, base->major);
	raise_to(&tally->migrations, now->migrations, base->migrations);
	raise_to(&tally->time, now->time, base->time);
}
