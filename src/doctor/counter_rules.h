/* Which events may use which core counter, as a short list of rules. */
#pragma once

#include <ticktally/processor.h>

#include "arch/banks.h"
#include "base/vector.h"

typedef TT_VECTOR(struct tt_cpu_rule) tt_counter_rules;

struct tt_error *tt_counter_rules_derive(const struct tt_processor *processor,
					 tt_counter_rules *rules);
void tt_counter_rules_free(tt_counter_rules *rules);
