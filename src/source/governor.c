#include "source/governor.h"

#include <math.h>

/* In seconds: the kernel's longest tick, and the least time over which a rate means anything. */
#define TICK 0.010
#define INSTANT 0.001
/* The share of the way to the ideal period that one window of evidence leaves to go. */
#define CAUTION 0.25
/* The same at the start, when the period rests on no evidence. */
#define FIRST_CAUTION 0.0625
/* A surge is this many times the events that a whole window should have, and a few more, which
 * chance alone does not bring. */
#define SURGE 2
#define CHANCE 16

double tt_governor_window(const struct tt_governor *governor)
{
	return TT_MAX(1 / governor->rate, TICK);
}

struct tt_governor tt_governor_step(struct tt_governor governor, double events, double seconds)
{
	governor.events += events;
	governor.seconds += seconds;
	double window = tt_governor_window(&governor);
	double expected = governor.period * governor.rate * window;
	bool whole = governor.seconds >= window;
	/* To wait out a surge would be to keep a flood of samples. At the start, the period is
	 * corrected before it can give even one too many. */
	double surge = governor.settled ? SURGE * expected + CHANCE : TT_MAX(expected / 2, 2);
	if (!whole && governor.events < surge)
		return governor;
	double ideal = governor.events / TT_MAX(governor.seconds, INSTANT) / governor.rate;
	double left = pow(governor.settled ? CAUTION : FIRST_CAUTION,
			  TT_MAX(governor.seconds / window, 1));
	return (struct tt_governor){.rate = governor.rate,
				    .period = TT_MAX(ideal + (governor.period - ideal) * left, 1),
				    .settled = governor.settled || governor.seconds >= window / 4};
}
