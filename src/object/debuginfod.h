/* Fetching files by build ID from the servers in DEBUGINFOD_URLS. */
#pragma once

#include "object/elf.h"

enum tt_remote_file {
	TT_REMOTE_DEBUG_FILE,
	TT_REMOTE_EXECUTABLE
};

/* One session, which threads may share. Its patience with the servers is spent only once. */
struct tt_debuginfod;

/* NULL when no server is named. Nothing is loaded until the first fetch. `waiting` is called now
 * and then, on each thread that waits for a file. */
struct tt_debuginfod *tt_debuginfod_new(void (*waiting)(void *context), void *context);
void tt_debuginfod_free(struct tt_debuginfod *session);

/* A file that `is_right` accepts, or NULL. `session` may be NULL. */
struct tt_elf *tt_debuginfod_fetch(struct tt_debuginfod *session, enum tt_remote_file kind,
				   const struct tt_build_id *id,
				   bool (*is_right)(struct tt_elf *file, const void *context),
				   const void *context);

/* Whether a download is under way, and its bytes. `total` is 0 when it is not known. */
bool tt_debuginfod_busy(struct tt_debuginfod *session, uint64_t *done, uint64_t *total);
/* What went wrong, other than that a server lacked a file; NULL if nothing did. */
const struct tt_error *tt_debuginfod_trouble(const struct tt_debuginfod *session);
