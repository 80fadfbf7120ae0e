/* The kernel's tracepoints, from tracefs. */
#pragma once

#include "event/system.h"

/* Why this user cannot see the tracepoints, or NULL. */
struct tt_error *tt_tracepoints_obstacle(const struct tt_event_system *system);
/* Appends those that match; both patterns may have wildcards. Hidden ones match nothing. */
struct tt_error *tt_tracepoints_find(const struct tt_event_system *system, const char *subsystem,
				     const char *name, tt_events *events);
struct tt_error *tt_tracepoints_visit(const struct tt_event_system *system,
				      const struct tt_event_visitor *visitor);
