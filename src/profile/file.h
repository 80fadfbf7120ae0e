/* Writing and reading .tally files, as specified in docs/format.md. */
#pragma once

#include "profile/samples.h"

struct tt_writer;

/* Checks that `path` can be written, but replaces nothing until tt_writer_commit. */
struct tt_error *tt_writer_open(const char *path, struct tt_writer **out);
/* Moves an earlier file to PATH.old and puts the new one in its place. */
struct tt_error *tt_writer_commit(struct tt_writer *writer);
/* Appends what the profile's tables have gained or changed, the outcome so far, and its sample
 * blocks, which it then frees. After a failure, what was written before still opens. */
struct tt_error *tt_writer_append(struct tt_writer *writer, struct tt_profile *profile);
/* Right after an append: empties the profile's tree of stacks. Its nodes' indexes mean nothing from
 * then on, and a stack that comes again is written again. */
void tt_writer_drop_stacks(struct tt_writer *writer, struct tt_profile *profile);
/* Appends the rest, with the names, and marks the file finished. */
struct tt_error *tt_writer_finish(struct tt_writer *writer, struct tt_profile *profile);
/* Leaves no trace of a file that was never committed. */
void tt_writer_close(struct tt_writer *writer);

/* The first bytes of a file, which are enough for tt_is_tally. */
#define TT_TALLY_PROBE_SIZE 20
bool tt_is_tally(struct tt_cursor start);

/* Reads the good chunks of a file's bytes, and warns of the others. Does no naming: in a profile
 * that is not `named`, the frames that lack a name have a `location_count` of 0. */
struct tt_error *tt_profile_read(const char *path, struct tt_cursor bytes,
				 const struct tt_profile_opts *opts, struct tt_profile **out);
