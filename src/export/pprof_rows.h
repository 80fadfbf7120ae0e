/* The selected samples, added up wherever they have the same stack and the same pprof labels. */
#pragma once

#include "analysis/selection.h"

/* An attached value with more different values than this would leave little to add up. */
#define TT_PPROF_VALUE_LIMIT 500

/* A set of labels is a chain: attached values, and at its end what every sample has. */
struct tt_pprof_set {
	uint32_t rest; /* TT_NONE at the end. */
	union {
		struct tt_attachment attached;
		struct {
			uint32_t thread;
			bool kernel, inferred;
		};
	};
};

struct tt_pprof_row {
	uint64_t samples, weight;
	uint32_t set;
	uint32_t next; /* With the same stack; 0 after the last. */
};

struct tt_pprof_rows {
	TT_VECTOR(struct tt_pprof_set) sets;
	TT_VECTOR(struct tt_pprof_row) rows; /* Row 0 is not used. */
	uint32_t *first_rows;		     /* For each stack. */
	bool *left_out;			     /* For each key: it makes no label. */
};

/* Starts from zeroed rows, which must be freed either way. False when memory runs out. */
TT_MUST_CHECK bool tt_pprof_rows_gather(struct tt_pprof_rows *rows,
					const struct tt_selection *selection);
void tt_pprof_rows_free(struct tt_pprof_rows *rows);
