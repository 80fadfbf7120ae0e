/* Finding the function, and the chain of inlined calls, at each hit of a unit. */
#pragma once

#include "symbol/dwarf/unit.h"

/* Sets the `call` of each hit that has none yet. */
void tt_find_calls(struct tt_unit *unit, struct tt_hits hits);
