/* The last step for a module: what symbols and debug information said becomes one name each. */
#pragma once

#include "symbol/hits.h"

/* Hits with no name are called "`module`+0xSTART", after their symbol's start.
 * With `verbatim`, symbols are text for people and are left as they are. */
void tt_settle_routines(struct tt_module_names *names, const char *module, bool verbatim);
