/* Chooses the period that gives a rate of samples. It only computes: no clock, no kernel. */
#pragma once

#include "base/util.h"

/* Start from {.rate = RATE, .period = 1}. */
struct tt_governor {
	double rate;		/* Samples wanted in a second. */
	double period;		/* Events for each sample; never below 1. */
	double events, seconds; /* The evidence so far. */
	bool settled;		/* The period rests on evidence. */
};

/* For how many seconds it gathers evidence: as long as one sample should take, or a tick. */
double tt_governor_window(const struct tt_governor *governor);
/* The governor after `events` more in `seconds` more. */
struct tt_governor tt_governor_step(struct tt_governor governor, double events, double seconds);
