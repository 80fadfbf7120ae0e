/* What stands between the slashes of pmu/alias,term=value/. */
#pragma once

#include "event/system.h"

enum {
	TT_TERM_LIMIT = 32
};

struct tt_term {
	char *key;
	const char *value; /* NULL when it has none. */
};

struct tt_terms {
	struct tt_term items[TT_TERM_LIMIT];
	size_t count;
};

/* Cuts up `text`, to which the terms then point. */
struct tt_error *tt_terms_split(char *text, struct tt_terms *terms);
/* Sets fields of `attr`, and the unit and scale of `event`. `pmu` is loaded, or NULL to allow only
 * the terms that all events have. Keys take the letter case that sysfs gives them. */
struct tt_error *tt_terms_apply(const struct tt_event_system *system, const struct tt_pmu *pmu,
				struct tt_terms *terms, struct perf_event_attr *attr,
				struct tt_event *event);
/* Names the event by its name= term, or else as HEAD/TERMS/. */
struct tt_error *tt_terms_name(const struct tt_terms *terms, const char *head,
			       struct tt_event *event);
