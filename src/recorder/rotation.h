/* The files of a recording that rotates: their names, their finishing, and how many are kept. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "recorder/stretch.h"

struct tt_rotation {
	char *output; /* NULL when the recording does not rotate. */
	uint64_t keep;
	char *current; /* What the file being recorded will be called, if there is one. */
	TT_VECTOR(char *) finished; /* The oldest first. */
	/* What a full disk has cost. The other thread counts the files. */
	uint64_t lost_samples, unfinished_files;

	/* Naming takes too long to keep the rings waiting, so another thread does it. */
	struct tt_stretch *finishing;
	char *finishing_path;
	pthread_t thread;
	bool has_thread;
	atomic_bool busy;
	struct tt_error *error;
};

struct tt_error *tt_rotation_start(struct tt_rotation *rotation, const char *output, uint64_t keep);
/* Opens the first file, under a name that says that it is not finished. */
struct tt_error *tt_rotation_open(struct tt_rotation *rotation, struct tt_writer **out);
/* Likewise for a later one. After a failure, the file being recorded can still be finished. */
struct tt_error *tt_rotation_next(struct tt_rotation *rotation, struct tt_writer **out);
/* Goes on without a file, as the disk has no room for one. */
void tt_rotation_skip(struct tt_rotation *rotation);
/* Tells a new stretch's reader of the samples that a full disk has cost so far. */
struct tt_error *tt_rotation_warn(const struct tt_rotation *rotation, struct tt_profile *profile);
/* Takes over the stretch of the file that was opened before the last, and finishes it. */
struct tt_error *tt_rotation_retire(struct tt_rotation *rotation, struct tt_stretch *stretch);
/* Waits for that, and tells how it went. */
struct tt_error *tt_rotation_wait(struct tt_rotation *rotation);
/* Gives the last file, which the caller has finished, its name. */
struct tt_error *tt_rotation_end(struct tt_rotation *rotation, const struct tt_stretch *last);
void tt_rotation_close(struct tt_rotation *rotation);
