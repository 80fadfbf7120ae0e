/* Events that a PMU's driver describes in sysfs. */
#pragma once

#include "event/terms.h"

/* For HEAD/TERMS/, where `head`, in lower case, names one PMU or several alike. */
struct tt_error *tt_pmu_event(struct tt_event_system *system, const char *head,
			      struct tt_terms *terms, struct tt_event *event);
/* For an alias without its PMU, such as tsc. Leaves `event` nameless if no PMU has it. */
struct tt_error *tt_pmu_alias(struct tt_event_system *system, char *alias, struct tt_event *event);
/* Adds a part for `attr`. On a hybrid processor, a generic or raw event has one for each type of
 * core. */
struct tt_error *tt_pmu_spread(struct tt_event_system *system, struct perf_event_attr attr,
			       struct tt_event *event);
struct tt_error *tt_pmu_visit(struct tt_event_system *system,
			      const struct tt_event_visitor *visitor);
