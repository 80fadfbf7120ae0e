/* From one name to the events that it stands for. */
#pragma once

#include "event/modifiers.h"

/* Appends at least one event, and gives the modifiers that are still to be applied. `name` is
 * cut up in place. Sets `renamed` if a term chose the name, which then takes no modifiers. */
struct tt_error *tt_event_resolve(char *name, tt_events *events, struct tt_modifiers *modifiers);
