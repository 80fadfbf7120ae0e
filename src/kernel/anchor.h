/* The kernel rewrites its own code, and interrupts every CPU, when the first software event of a
 * kind is opened and when the last is closed. An anchor spares a series of runs that cost. */
#pragma once

#include <stddef.h>

/* All zeros is one that holds nothing. */
struct tt_anchor {
	int fds[3];
	size_t count;
};

/* Holds idle events of the kinds that every run opens. Where they are refused, it holds none. */
void tt_anchor_hold(struct tt_anchor *anchor);
void tt_anchor_release(struct tt_anchor *anchor);
