/* Hardware breakpoints, which count the accesses to an address. */
#pragma once

#include "event/build.h"

#define TT_BREAKPOINT_FORM "mem:ADDRESS[/LENGTH][:rwx]"

/* Reads a name of that form from `*text`, and leaves it at what follows. */
struct tt_error *tt_breakpoint_parse(char **text, struct tt_event *event);
