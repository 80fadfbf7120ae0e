/* Showing a finished comparison. */
#pragma once

#include <ticktally/compare.h>

#include "print/quantity.h"

/* --fail-above. */
struct gate {
	bool given;
	size_t metric;
	double percent;
};

static inline char command_label(size_t command)
{
	return (char)('A' + command);
}

static inline bool is_significant(const struct tt_judgement *finding)
{
	return finding->verdict == TT_VERDICT_LOWER || finding->verdict == TT_VERDICT_HIGHER;
}

static inline bool exceeds(const struct tt_judgement *finding, const struct gate *gate)
{
	return 100 * finding->difference.relative.low > gate->percent;
}

/* The estimate or an end of the interval: a percentage, or an amount if the baseline is near 0. */
struct change_texts {
	struct quantity estimate, low, high;
};

struct change_texts format_change(const struct tt_comparison *comparison, size_t command,
				  size_t metric);

void compare_print_text(const struct tt_comparison *comparison);
void compare_print_markdown(const struct tt_comparison *comparison);
void compare_print_json(const struct tt_comparison *comparison, const struct gate *gate);
