/* A shared PMU names one CPU for each node or cache, but the kernel lets any CPU of it ask. */
#pragma once

#include "event/event.h"

/* Lets `cpu` count each shared event of its node or cache, if the PMU's own CPU there is not among
 * `chosen`, a list such as "0-3,8", and `cpu` is the first there that is. */
struct tt_error *tt_events_stand_in(tt_events *events, int cpu, const char *chosen);
