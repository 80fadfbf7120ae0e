/* Which event gets which counter of a bank. */
#pragma once

#include "event/selector.h"

/* Gives each selector a counter of its own among those in `vacant`, and the next one too if it has
 * a partner. False only if there is no way to. It prefers high counters. */
bool tt_place(const struct tt_selector selectors[], size_t count, uint64_t vacant,
	      unsigned counters[]);
