/* The addresses that an entry covers. */
#pragma once

#include "symbol/dwarf/unit.h"

struct tt_ranges {
	uint64_t start, end; /* The current range. */
	const struct tt_unit *unit;
	struct tt_cursor list;
	uint64_t base;
	bool single; /* There is no list, and [start, end) is yet to be given. */
};

struct tt_ranges tt_die_ranges(const struct tt_unit *unit, const struct tt_die *die);
/* Steps to the next range of code that the linker kept. */
bool tt_ranges_next(struct tt_ranges *ranges);
