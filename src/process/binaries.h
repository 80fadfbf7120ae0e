/* The distinct pieces of code that processes have mapped. Each file is opened when it is first
 * mapped, since it may be gone by the time it is hit. Those of a recording from elsewhere are
 * looked for only when they are hit. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "object/hold.h"
#include "process/jit.h"
#include "process/kernel_map.h"

enum tt_binary_kind {
	TT_BINARY_FILE,
	TT_BINARY_VDSO,
	TT_BINARY_ANONYMOUS
};

struct tt_binary {
	enum tt_binary_kind kind;
	const char *path;
	struct tt_build_id build_id;
	uint64_t inode; /* As its mapping gave it. */
	tt_author user; /* Of the process for which it was opened, or of the recording. */
	/* For anonymous code. A forked process shares its parent's. */
	struct tt_jit *jit;
	uint32_t sharers;
	uint32_t inherited;  /* The parent's, which the process has besides; or TT_NONE. */
	struct tt_hold hold; /* Its `elf` is NULL when the file could not be had. */
	bool used;
	bool sought_in_memory;
	bool mapped; /* Set ahead of tt_binaries_close_idle. */
	/* In a recording from elsewhere: */
	struct tt_sought sought;
	enum tt_finding finding;
};

enum {
	TT_ANCESTOR_COUNT = 3,
	TT_WITNESS_COUNT = 4
};

struct tt_binaries {
	const struct tt_elsewhere *elsewhere; /* NULL when the processes are running here. */
	struct tt_kernel_map kernel;	      /* These two serve only with `elsewhere`. */
	struct tt_debuginfod *servers;
	TT_VECTOR(struct tt_binary) all;
	struct tt_map by_identity;
	struct tt_arena text;
	size_t copy_budget;
	TT_VECTOR(uint32_t) vacant; /* Held anonymous code that nothing ever hit. */
	size_t opened;		    /* Files, since idle ones were last closed. */
	/* Threads that were last seen under other roots, whose files others may share. */
	uint32_t witnesses[TT_WITNESS_COUNT];
	bool out_of_memory;
};

/* Who answers for its path, and for the paths that it names. */
static inline tt_author tt_binary_author(const struct tt_binary *binary)
{
	return binary->hold.elf ? binary->hold.elf->author : binary->user;
}

struct tt_binaries tt_binaries_new(void);
void tt_binaries_free(struct tt_binaries *binaries);

/* `tid` is 0 for a thread that cannot be looked at. */
bool tt_mapping_is_anonymous(const struct tt_raw_mapping *mapping, uint32_t tid);
bool tt_mapping_is_dump(const struct tt_raw_mapping *mapping);
/* These two return an index into `all`, or TT_NONE when memory runs out. */

/* `ancestors` are processes that probably have the same root, and live longer; 0 for none. */
uint32_t tt_binaries_for_mapping(struct tt_binaries *binaries, const struct tt_record *record,
				 const uint32_t ancestors[TT_ANCESTOR_COUNT]);
/* The caller is its one sharer, and hands over its share of `inherited`. */
uint32_t tt_binaries_add_anonymous(struct tt_binaries *binaries, const struct tt_record *record,
				   uint32_t inherited);
/* Takes the dump that a mapping announces. False when memory runs out. */
TT_MUST_CHECK bool tt_binaries_take_dump(struct tt_binaries *binaries, uint32_t index,
					 const struct tt_record *record);
/* These two accept TT_NONE. The last release enters the code's loads into its profile. */
uint32_t tt_binaries_share(struct tt_binaries *binaries, uint32_t index);
void tt_binaries_release(struct tt_binaries *binaries, uint32_t index);
/* Enters the loads of processes that still run. Due once, after the last sample. */
struct tt_error *tt_binaries_finish(struct tt_binaries *binaries);
/* Closes the files that are neither `used` nor `mapped`. A later mapping opens them again. */
void tt_binaries_close_idle(struct tt_binaries *binaries);

/* A binary's image, or NULL, for a thread that has its file's `offset` at `address`. */
struct tt_elf *tt_binaries_use(struct tt_binaries *binaries, uint32_t index, uint32_t tid,
			       uint64_t address, uint64_t offset);
/* Due a few times a second. */
void tt_binaries_check(struct tt_binaries *binaries);
