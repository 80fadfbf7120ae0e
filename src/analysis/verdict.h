/* From the rounds of a comparison to what may be claimed. */
#pragma once

#include <ticktally/compare.h>

#include "analysis/statistics.h"

/* The chance of any false claim in a whole comparison is at most the sum of these. Wall time has a
 * share to itself, so that counting more events does not blunt the main question. */
#define TT_WALL_TIME_RISK 0.01
#define TT_OTHER_METRICS_RISK 0.02

/* The chance that one interval of this metric may have of being wrong. */
double tt_metric_risk(const struct tt_comparison_info *info, size_t metric);

/* `samples` is indexed by round, command and metric; `findings` by command and metric. */
struct tt_error *tt_judge_rounds(const struct tt_comparison_info *info, const double *samples,
				 struct tt_judgement *findings);
