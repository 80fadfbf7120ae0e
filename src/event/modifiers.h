/* The letters after an event, as in cycles:up. */
#pragma once

#include "event/event.h"

struct tt_modifiers {
	char letters[16]; /* In their usual case. Only p is repeated. */
};

/* Adds the letters of `text` that are not there yet. */
struct tt_error *tt_modifiers_add(struct tt_modifiers *modifiers, const char *text);
/* Only a group's `leader` can be pinned or exclusive. */
void tt_modifiers_apply(const struct tt_modifiers *modifiers, bool leader, struct tt_event *event);
