/* Has a stopped thread make a system call for the rest of a transfer, in such a way that it needs
 * no tracer afterwards. The call is made from a few instructions in the unused end of the vDSO.
 * Left to run, they add up the counts, restore the registers and return to the program. */
#pragma once

#include "source/tracer/registers.h"

struct tt_detour {
	struct tt_system_call call; /* Its result is the bytes that were moved before it. */
	/* Once it has moved all that it was given, it is made for each of these iovecs too. */
	uint64_t later_pieces, later_count;
};

/* All zeros is the start of a transfer. */
struct tt_detour_site {
	uint64_t code;
	unsigned turns;
};

/* `registers` are those with which the program's own call ended. False if nothing was changed. */
bool tt_detour_take(pid_t tid, const struct tt_registers *registers, const struct tt_detour *detour,
		    struct tt_detour_site *site);
