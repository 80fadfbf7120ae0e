/* libticktally-profile: summaries of repeated measurements. */
#ifndef TICKTALLY_STATISTICS_H
#define TICKTALLY_STATISTICS_H

#include <stdint.h>

#include <ticktally/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A running mean and spread. All zeros is an empty one. */
struct tt_spread {
	uint64_t count;
	double mean;
	double squares; /* The sum of squared distances from the mean. */
};

/* Adds one value to the mean and the spread. */
TT_API void tt_spread_add(struct tt_spread *spread, double value);
/* The sample standard deviation; 0 for fewer than two values. */
TT_API double tt_spread_deviation(const struct tt_spread *spread);
/* The standard error of the mean, likewise. */
TT_API double tt_spread_error(const struct tt_spread *spread);

/* With no values, all but `count` are NaN. */
struct tt_summary {
	uint64_t count;
	double median, mean, deviation, least, most;
};

/* An estimate and its confidence interval, whose ends are infinite if there were too few values. */
struct tt_interval {
	double estimate, low, high;
};

/* How one series differs from a baseline that was measured alongside it. */
struct tt_difference {
	uint64_t pairs;
	struct tt_interval absolute;
	/* 0.05 is 5% more. From a baseline of zero, any change is infinite. */
	struct tt_interval relative;
};

#ifdef __cplusplus
}
#endif
#endif
