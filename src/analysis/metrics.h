/* Arithmetic on counts: differences, and the figures that follow from several events. */
#pragma once

#include <ticktally/stat.h>

/* What was counted between two readings, scaled by the coverage of that time alone. */
struct tt_count tt_count_between(const struct tt_count *before, const struct tt_count *after);

/* Sets each row's metric. The rows are by event, with `places` rows, one for each CPU, to each. */
void tt_metrics_derive(struct tt_stat_row rows[], size_t count, size_t places, double elapsed);
