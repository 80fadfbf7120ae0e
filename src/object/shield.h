/* Reading a mapping beyond the end of a file that was cut raises SIGBUS. While a mapping has a
 * shield, the lost part reads as zeros instead. Any other SIGBUS goes where it went before. */
#pragma once

#include "base/util.h"

struct tt_shield {
	const uint8_t *data;
	size_t size;
	volatile bool *was_cut; /* Set on the thread that read the lost part. */
	struct tt_shield *next, **link;
};

/* It must stay where it is until it is lowered. */
void tt_shield_raise(struct tt_shield *shield);
/* Accepts one that is all zeros. */
void tt_shield_lower(struct tt_shield *shield);
