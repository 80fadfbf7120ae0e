#include "analysis/statistics.h"

#include <math.h>
#include <string.h>

enum {
	/* Beyond this the normal curve stands in. Its tails are the heavier, which errs safely. */
	MOST_EXACT_PAIRS = 64,
	MOST_EXACT_RANK_SUM = MOST_EXACT_PAIRS * (MOST_EXACT_PAIRS + 1) / 2,
};

void tt_spread_add(struct tt_spread *spread, double value)
{
	double distance = value - spread->mean;
	spread->mean += distance / (double)++spread->count;
	spread->squares += distance * (value - spread->mean);
}

double tt_spread_deviation(const struct tt_spread *spread)
{
	return spread->count > 1 ? sqrt(spread->squares / (double)(spread->count - 1)) : 0;
}

double tt_spread_error(const struct tt_spread *spread)
{
	return spread->count ? tt_spread_deviation(spread) / sqrt((double)spread->count) : 0;
}

static double value_at(struct tt_series series, size_t index)
{
	return series.values[index * series.stride];
}

static int by_value(const void *a, const void *b)
{
	return TT_ORDER(*(const double *)a, *(const double *)b);
}

struct tt_error *tt_summarise(struct tt_series series, struct tt_summary *summary)
{
	TT_AUTO_FREE double *sorted = calloc(series.count + 1, sizeof(*sorted));
	TT_TRY_ALLOC(sorted);
	struct tt_spread spread = {0};
	size_t count = 0;
	for (size_t i = 0; i < series.count; i++) {
		double value = value_at(series, i);
		if (!isnan(value)) {
			sorted[count++] = value;
			tt_spread_add(&spread, value);
		}
	}
	*summary = (struct tt_summary){0, NAN, NAN, NAN, NAN, NAN};
	if (!count)
		return NULL;
	qsort(sorted, count, sizeof(*sorted), by_value);
	*summary = (struct tt_summary){
		.count = count,
		.median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
		.mean = spread.mean,
		.deviation = tt_spread_deviation(&spread),
		.least = sorted[0],
		.most = sorted[count - 1],
	};
	return NULL;
}

size_t tt_pairs_needed(double risk)
{
	/* The rarest outcome is that all pairs lean the same way, in either direction. */
	return (size_t)ceil(log2(2 / risk));
}

static uint64_t exact_tail_length(size_t pairs, double tail)
{
	double chances[MOST_EXACT_RANK_SUM + 1] = {ldexp(1, -(int)pairs)};
	for (size_t rank = 1; rank <= pairs; rank++)
		for (size_t sum = rank * (rank + 1) / 2; sum >= rank; sum--)
			chances[sum] += chances[sum - rank];
	uint64_t length = 0;
	for (; length < MOST_EXACT_RANK_SUM && chances[length] <= tail; length++)
		tail -= chances[length];
	return length;
}

double tt_normal_score(double tail)
{
	double inside = 0;
	double outside = 40;
	while (outside - inside > 1e-9) {
		double z = (inside + outside) / 2;
		*(erfc(z / M_SQRT2) / 2 > tail ? &inside : &outside) = z;
	}
	return outside;
}

static uint64_t normal_tail_length(double pairs, double tail)
{
	double mean = pairs * (pairs + 1) / 4;
	double length = mean - tt_normal_score(tail) * sqrt(mean * (2 * pairs + 1) / 6) + 0.5;
	return length > 0 ? (uint64_t)length : 0;
}

/* How many of the lowest signed-rank sums together have at most the chance `tail`. */
static uint64_t tail_length(size_t pairs, double tail)
{
	return pairs <= MOST_EXACT_PAIRS ? exact_tail_length(pairs, tail)
					 : normal_tail_length((double)pairs, tail);
}

/* Of the averages of any two values, or of one with itself. */
static uint64_t averages_up_to(const double *sorted, size_t count, double limit)
{
	uint64_t found = 0;
	for (size_t first = 0, end = count; first < end; first++) {
		while (end > first && (sorted[first] + sorted[end - 1]) / 2 > limit)
			end--;
		found += end - first;
	}
	return found;
}

/* Numbers the doubles in ascending order, with 0 for zero. */
static double double_at(int64_t place)
{
	int64_t bits = place < 0 ? -place : place;
	double magnitude;
	memcpy(&magnitude, &bits, sizeof(magnitude));
	return place < 0 ? -magnitude : magnitude;
}

/* The `rank`th lowest of those averages, from 1. They are too many to list, so this bisects the
 * doubles themselves, in 64 linear passes. */
static double ranked_average(const double *sorted, size_t count, uint64_t rank)
{
	int64_t high = INT64_C(0x7ff) << 52; /* Infinity. */
	int64_t low = -high;
	while (low < high) {
		int64_t middle = low + (int64_t)(((uint64_t)high - (uint64_t)low) / 2);
		if (averages_up_to(sorted, count, double_at(middle)) >= rank)
			high = middle;
		else
			low = middle + 1;
	}
	return double_at(low);
}

static struct tt_interval centre_of(double *values, size_t count, double risk)
{
	if (!count)
		return (struct tt_interval){NAN, -INFINITY, INFINITY};
	qsort(values, count, sizeof(*values), by_value);
	uint64_t averages = (uint64_t)count * (count + 1) / 2;
	uint64_t tail = tail_length(count, risk / 2);
	return (struct tt_interval){
		.estimate = (ranked_average(values, count, (averages + 1) / 2) +
			     ranked_average(values, count, averages / 2 + 1)) /
			    2,
		.low = tail ? ranked_average(values, count, tail) : -INFINITY,
		.high = tail ? ranked_average(values, count, averages + 1 - tail) : INFINITY,
	};
}

static double ratio_of_logarithm(double logarithm)
{
	return isinf(logarithm) ? logarithm : expm1(logarithm);
}

static double scale(double value, double factor)
{
	return value == 0 ? 0 : value * factor;
}

static struct tt_interval scale_interval(struct tt_interval interval, double factor)
{
	return (struct tt_interval){scale(interval.estimate, factor), scale(interval.low, factor),
				    scale(interval.high, factor)};
}

static bool has_zero(struct tt_series series)
{
	for (size_t i = 0; i < series.count; i++)
		if (value_at(series, i) == 0)
			return true;
	return false;
}

struct tt_error *tt_paired_difference(struct tt_series baseline, struct tt_series other,
				      double risk, struct tt_difference *difference)
{
	struct tt_summary typical = {0};
	TT_TRY(tt_summarise(baseline, &typical));
	TT_AUTO_FREE double *changes = calloc(baseline.count + 1, sizeof(*changes));
	TT_TRY_ALLOC(changes);
	/* A machine that slows down does so by a factor, which ratios cancel. Zero has no ratio. */
	bool by_ratio = !has_zero(baseline) && !has_zero(other);
	size_t pairs = 0;
	for (size_t i = 0; i < baseline.count; i++) {
		double from = value_at(baseline, i);
		double to = value_at(other, i);
		if (!isnan(from) && !isnan(to))
			changes[pairs++] = by_ratio ? log(to) - log(from) : to - from;
	}
	struct tt_interval centre = centre_of(changes, pairs, risk);
	difference->pairs = pairs;
	if (by_ratio && pairs) {
		difference->relative = (struct tt_interval){ratio_of_logarithm(centre.estimate),
							    ratio_of_logarithm(centre.low),
							    ratio_of_logarithm(centre.high)};
		difference->absolute = scale_interval(difference->relative, typical.median);
	} else {
		difference->absolute = centre;
		difference->relative = scale_interval(centre, pairs ? 1 / typical.median : 1);
	}
	return NULL;
}

/* The exact bound is a quantile of a ratio of two gamma variables. Their cube roots are nearly
 * normal (Wilson and Hilferty), which leaves a quadratic to solve. */
static double least_ratio(struct tt_rate over, struct tt_rate under, double score)
{
	if (over.count < 1)
		return 0;
	double top = 1 - 1 / (9 * over.count), bottom = 1 - 1 / (9 * (under.count + 1));
	double a = bottom * bottom - score * score * (1 - bottom);
	double b = top * bottom;
	double c = top * top - score * score * (1 - top);
	if (c <= 0)
		return 0;
	double root = c / (b + sqrt(fmax(b * b - a * c, 0)));
	return root * root * root * over.count * over.grain / ((under.count + 1) * under.grain);
}

struct tt_interval tt_rate_growth(struct tt_rate before, struct tt_rate after, double score)
{
	double inverse = least_ratio(before, after, score);
	double ratio = before.count > 0	 ? after.count * after.grain / (before.count * before.grain)
		       : after.count > 0 ? INFINITY
					 : 1;
	return (struct tt_interval){ratio - 1, least_ratio(after, before, score) - 1,
				    inverse > 0 ? 1 / inverse - 1 : INFINITY};
}
