#include "analysis/verdict.h"

#include <math.h>

double tt_metric_risk(const struct tt_comparison_info *info, size_t metric)
{
	double comparisons = (double)(info->command_count - 1);
	if (metric == TT_METRIC_WALL_TIME)
		return TT_WALL_TIME_RISK / comparisons;
	size_t others = 0;
	for (size_t i = TT_METRIC_WALL_TIME + 1; i < info->metric_count; i++)
		others += !info->metrics[i].failure;
	return TT_OTHER_METRICS_RISK / comparisons / (double)others;
}

static enum tt_metric_verdict verdict_on(const struct tt_difference *difference)
{
	if (!difference->pairs)
		return TT_VERDICT_NOT_MEASURED;
	if (isinf(difference->absolute.low))
		return TT_VERDICT_TOO_FEW_ROUNDS;
	if (difference->absolute.low > 0)
		return TT_VERDICT_HIGHER;
	return difference->absolute.high < 0 ? TT_VERDICT_LOWER : TT_VERDICT_NONE_SEEN;
}

struct tt_error *tt_judge_rounds(const struct tt_comparison_info *info, const double *samples,
				 struct tt_judgement *findings)
{
	size_t columns = info->command_count * info->metric_count;
	for (size_t metric = 0; metric < info->metric_count; metric++)
		for (size_t column = metric; column < columns; column += info->metric_count) {
			struct tt_series baseline = {samples + metric, info->rounds, columns};
			struct tt_series series = {samples + column, info->rounds, columns};
			struct tt_judgement *finding = &findings[column];
			TT_TRY(tt_summarise(series, &finding->summary));
			if (column == metric)
				continue;
			TT_TRY(tt_paired_difference(baseline, series, tt_metric_risk(info, metric),
						    &finding->difference));
			finding->verdict = verdict_on(&finding->difference);
		}
	return NULL;
}
