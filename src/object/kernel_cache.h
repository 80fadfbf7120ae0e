/* The kernel takes 40 ms to print its own symbols, and they stay as they are until the next boot.
 * So they are kept in a file, in a form that can be bisected. */
#pragma once

#include "base/vector.h"
#include "object/kallsyms.h"

/* All zeros is an empty one. */
struct tt_kernel_cache_draft {
	TT_VECTOR(struct tt_cached_symbol) symbols;
	TT_VECTOR(char) names;
	uint64_t last_function;
};

/* Symbols must come in order of address. False when memory runs out. */
TT_MUST_CHECK bool tt_kernel_cache_add(struct tt_kernel_cache_draft *draft, uint64_t address,
				       const char *name, bool global);
void tt_kernel_cache_store(const struct tt_kernel_cache_draft *draft,
			   const struct tt_build_id *boot);
void tt_kernel_cache_draft_free(struct tt_kernel_cache_draft *draft);

enum tt_kernel_cache_reply {
	TT_KERNEL_CACHE_ANSWERED,
	TT_KERNEL_CACHE_FALLS_SHORT, /* A wanted address may be a module's. */
	TT_KERNEL_CACHE_STALE,	     /* Or absent. */
};

enum tt_kernel_cache_reply tt_kernel_cache_read(const struct tt_build_id *boot,
						const struct tt_kallsyms_query *query);
