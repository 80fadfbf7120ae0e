/* What a function is called, and where it is declared. */
#pragma once

#include "symbol/dwarf/unit.h"

/* The routine of which a subprogram or an inlined call is a copy; NULL when memory runs out.
 * With `qualify`, a name that is not mangled gets its namespaces and classes. */
struct tt_routine *tt_routine_of(struct tt_unit *unit, const struct tt_die *die, bool qualify);
