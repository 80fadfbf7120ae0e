/* Going through the names that the sources know. */
#pragma once

#include "event/system.h"

/* Fails with the reason if this user cannot see the names of that kind. */
struct tt_error *tt_known_visit(struct tt_event_system *system, enum tt_event_kind kind,
				const struct tt_event_visitor *visitor);
/* The error for a name that none knows, with the nearest names as its remedy. */
struct tt_error *tt_known_lacks(struct tt_event_system *system, const char *name);
