/* Where the kernel and its modules lay in a recording from elsewhere, and what can name them. */
#pragma once

#include "base/arena.h"
#include "process/search.h"
#include "process/space.h"
#include "source/record.h"

struct tt_kernel_map {
	struct tt_build_id build_id;
	/* A symbol and its address, which show where the kernel was placed at that boot. */
	char reference[32];
	uint64_t reference_address;
	struct tt_space modules;       /* Each `binary` is an index into `names`. */
	TT_VECTOR(const char *) names; /* As in kallsyms: "[ext4]". */
	struct tt_arena text;
};

struct tt_kernel_symbols {
	char path[PATH_MAX];
	uint64_t shift; /* What to add to a recorded address of the kernel proper. */
	bool exact;	/* The list was made with the recording. */
};

TT_MUST_CHECK bool tt_kernel_map_add(struct tt_kernel_map *map, const struct tt_raw_mapping *raw);
void tt_kernel_map_free(struct tt_kernel_map *map);
/* Finds a list of the symbols of this very kernel. */
bool tt_kernel_map_symbols(const struct tt_kernel_map *map, const struct tt_elsewhere *elsewhere,
			   struct tt_kernel_symbols *symbols);
