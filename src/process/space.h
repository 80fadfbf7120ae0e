/* The executable mappings of one process, as they are now. */
#pragma once

#include "base/vector.h"

struct tt_mapping {
	uint64_t start, end;
	uint64_t bias; /* An address less this is its place in the binary. */
	uint32_t binary;
};

struct tt_space {
	TT_VECTOR(struct tt_mapping) mappings; /* Sorted, and without overlaps. */
	/* Changes whenever an address that meant one thing comes to mean another. */
	uint64_t generation;
	uint32_t changes; /* Also counts the mappings that filled a gap. */
};

/* Replaces whatever it overlaps. */
TT_MUST_CHECK bool tt_space_map(struct tt_space *space, struct tt_mapping mapping);
const struct tt_mapping *tt_space_find(const struct tt_space *space, uint64_t address);

/* A quick test that most data fails: whether it lies between the lowest and the highest code. */
static inline bool tt_space_spans(const struct tt_space *space, uint64_t address)
{
	return space->mappings.count && address >= space->mappings.items[0].start &&
	       address <= space->mappings.items[space->mappings.count - 1].end;
}
