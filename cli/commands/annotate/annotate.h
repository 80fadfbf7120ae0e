/* An annotation for people. */
#pragma once

#include <ticktally/annotate.h>

#include "views/views.h"

struct annotation_style {
	bool source, instructions;
	bool all; /* With the long cold stretches. */
};

void annotation_print(const struct tt_annotation *annotation, const struct tt_coverage *coverage,
		      struct annotation_style style);
