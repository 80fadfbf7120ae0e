/* Robust statistics. A NaN stands for a value that was not measured, and is left out. */
#pragma once

#include <ticktally/statistics.h>

#include "base/error.h"

/* Values that lie `stride` apart, such as a column of a table. */
struct tt_series {
	const double *values;
	size_t count, stride;
};

struct tt_error *tt_summarise(struct tt_series series, struct tt_summary *summary);

/* The Hodges-Lehmann estimate of the typical difference within a pair, with the interval that
 * inverts Wilcoxon's signed-rank test. If a coin decided which of each pair came first, series that
 * do not differ have at most the chance `risk` of an interval without 0, whatever the noise. The
 * series are equally long and not negative. */
struct tt_error *tt_paired_difference(struct tt_series baseline, struct tt_series other,
				      double risk, struct tt_difference *difference);

/* The fewest pairs that give a bounded interval. */
size_t tt_pairs_needed(double risk);

/* How many standard deviations leave the chance `tail` above them. */
double tt_normal_score(double tail);

/* Some samples' weights, and their squares, added up. */
struct tt_sampled {
	uint64_t weight;
	double squares;
};

/* A Poisson count, and the weight that each of its events stands for. */
struct tt_rate {
	double count, grain;
};

/* How much greater `after` is, where 0.05 is 5%. The interval reaches `score` standard deviations
 * each way, and holds for small counts too. */
struct tt_interval tt_rate_growth(struct tt_rate before, struct tt_rate after, double score);
