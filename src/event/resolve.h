/* From one name to the events that it stands for. */
#pragma once

#include "event/modifiers.h"
#include "event/system.h"

/* Appends at least one event, and gives the modifiers that are still to be applied. `name` is
 * cut up in place. */
struct tt_error *tt_event_resolve(struct tt_event_system *system, char *name, tt_events *events,
				  struct tt_modifiers *modifiers);
