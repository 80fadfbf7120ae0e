/* A run of a table's items as the contents of a chunk, one field after another. */
#pragma once

#include "profile/schema.h"

/* The most items in one chunk. */
#define TT_RUN_LIMIT ((size_t)65536)
/* The most bytes in a string. A longer one is cut when it is written. */
#define TT_STRING_LIMIT TT_MIB

struct tt_run {
	size_t first, count;
};

/* Replaces the payload with the two numbers that every chunk starts with. */
TT_MUST_CHECK bool tt_payload_start(struct tt_payload *payload, struct tt_run run);
/* Makes a payload of as many of the run's items as suit one chunk, and shortens the run to them. */
TT_MUST_CHECK bool tt_columns_encode(const struct tt_table *table, struct tt_profile *profile,
				     struct tt_run *run, struct tt_payload *payload);
/* Sets the run's items, which must exist. If the columns are malformed, the cursor fails and
 * the items hold anything. False when memory runs out. */
TT_MUST_CHECK bool tt_columns_decode(const struct tt_table *table, struct tt_profile *profile,
				     struct tt_run run, struct tt_cursor *columns);
