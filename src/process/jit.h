/* One process's anonymous code, and the files in which its compiler names it. They are read when
 * the process ends: before that, the compiler may hold their last part in a buffer, and after that,
 * another process with the same pid may overwrite them. */
#pragma once

#include "process/elsewhere.h"
#include "process/loads.h"
#include "source/record.h"

struct tt_jit {
	const struct tt_elsewhere *elsewhere; /* NULL for a process that runs here. */
	uint32_t own_pid;		      /* In its own namespace. */
	uint32_t owner;			      /* TT_NONE if it had gone before we looked. */
	bool pid_differs;
	bool has_private_tmp;
	int private_tmp; /* Holding these two keeps them beyond the process's end. */
	int dump;
	char *dump_path; /* NULL if it has mapped none. */
	uint64_t dump_inode;
	struct tt_listing listing; /* Has no profile until a stack passes through the code. */
};

/* NULL when memory runs out. */
struct tt_jit *tt_jit_new(uint32_t pid, uint32_t tid, const struct tt_elsewhere *elsewhere);
void tt_jit_free(struct tt_jit *jit);

/* These four return false when memory runs out. */

/* For the mapping by which a process announces its dump at `path`. */
TT_MUST_CHECK bool tt_jit_take_dump(struct tt_jit *jit, const char *path,
				    const struct tt_record *record);
/* Fills in the profile's module for this code. */
TT_MUST_CHECK bool tt_jit_describe(struct tt_jit *jit, struct tt_profile *profile, uint32_t module);
TT_MUST_CHECK bool tt_jit_note_hit(struct tt_jit *jit, uint64_t address);
/* Enters the loads that were hit. Due once, when there will be no more hits. */
TT_MUST_CHECK bool tt_jit_list(struct tt_jit *jit);
