/* The distinct pieces of code that processes have mapped. Each file is opened when it is first
 * mapped, since it may be gone by the time it is hit. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "object/hold.h"
#include "source/record.h"

enum tt_binary_kind {
	TT_BINARY_FILE,
	TT_BINARY_VDSO,
	TT_BINARY_ANONYMOUS
};

struct tt_binary {
	enum tt_binary_kind kind;
	/* For anonymous code: the process's perf map. */
	const char *path;
	struct tt_build_id build_id;
	uint32_t owner;	 /* For anonymous code: the process's user. */
	int private_tmp; /* For anonymous code: the process's /tmp if it is not ours, else -1. */
	struct tt_hold hold; /* Its `elf` is NULL when the file could not be had. */
	bool used;
	bool sought_in_memory;
};

struct tt_binaries {
	TT_VECTOR(struct tt_binary) all;
	struct tt_map by_identity;
	struct tt_arena text;
	size_t copy_budget;
};

struct tt_binaries tt_binaries_new(void);
void tt_binaries_free(struct tt_binaries *binaries);

bool tt_mapping_is_anonymous(const struct tt_raw_mapping *mapping);
/* These two return an index into `all`, or TT_NONE when memory runs out. */
uint32_t tt_binaries_for_mapping(struct tt_binaries *binaries, const struct tt_record *record);
uint32_t tt_binaries_add_anonymous(struct tt_binaries *binaries, uint32_t pid);

/* A binary's image, or NULL, for a thread that has its file's `offset` at `address`. */
struct tt_elf *tt_binaries_use(struct tt_binaries *binaries, uint32_t index, uint32_t tid,
			       uint64_t address, uint64_t offset);
/* Due a few times a second. */
void tt_binaries_check(struct tt_binaries *binaries);
