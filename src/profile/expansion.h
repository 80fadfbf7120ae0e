/* How far a .tally file may grow as it is read. docs/format.md states the limits. */
#pragma once

#include "profile/columns.h"

/* Start with the first two. */
struct tt_expansion {
	const char *path;
	uint64_t file_size;
	uint64_t bytes; /* Of unpacked chunks and table items together. */
	uint64_t lost_items;
	size_t item_counts[TT_TABLE_COUNT];
};

/* Each of these fails if a limit is passed, and is due before the memory is taken. */
struct tt_error *tt_expansion_add_chunk(struct tt_expansion *expansion,
					const struct tt_chunk *chunk);
struct tt_error *tt_expansion_check_run(const struct tt_expansion *expansion, struct tt_run run);
/* For a run that has been checked. */
struct tt_error *tt_expansion_add_items(struct tt_expansion *expansion,
					const struct tt_table *table, struct tt_run run);
/* For a mended profile, whose inlined calls a report will spell out. */
struct tt_error *tt_expansion_check_calls(const struct tt_expansion *expansion,
					  const struct tt_profile *profile);

/* Whether this chunk takes it further than recordings usually go. */
bool tt_expansion_is_unusual(const struct tt_expansion *expansion, const struct tt_chunk *chunk);
