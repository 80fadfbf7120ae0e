/* Entering into a profile what a JIT compiler says about the code that stacks passed through. */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"

typedef TT_VECTOR(uint64_t) tt_addresses;

struct tt_listing {
	struct tt_profile *profile;
	uint32_t module;
	tt_addresses hits;    /* Sorted. A load that covers none of them is left out. */
	uint64_t clock_shift; /* How far its monotonic clock is ahead of ours; may wrap. */
};

void tt_addresses_sort(tt_addresses *addresses);

/* Notes in a module which dump is its own, and how the clocks stand. */
TT_MUST_CHECK bool tt_module_set_dump(struct tt_profile *profile, uint32_t module, const char *path,
				      uint64_t inode);
/* Opens a dump if `path` is still that regular file, and `owner`'s unless that is TT_ANYONE. */
struct tt_error *tt_dump_open(const char *path, uint64_t inode, uint32_t owner, int *out);

/* These take the module's dump, as bytes or as a file, or its perf map. */
struct tt_error *tt_list_dump_bytes(const struct tt_listing *listing, struct tt_cursor bytes);
struct tt_error *tt_list_dump(const struct tt_listing *listing, int fd);
struct tt_error *tt_list_perf_map(const struct tt_listing *listing, const char *path);

/* Takes over `trouble`, which may be NULL, and makes it a warning. False when memory runs out. */
TT_MUST_CHECK bool tt_listing_warn(struct tt_profile *profile, struct tt_error *trouble);
