/* The place that a recording goes to: a private file that appears on commit, or a stream. */
#pragma once

#include "base/error.h"

struct tt_output;

/* Checks that `path` can be written and replaced, and changes nothing there. */
struct tt_error *tt_output_open(const char *path, struct tt_output **out);
/* After one failure every write fails, so that nothing follows a gap. Raises no signal. */
struct tt_error *tt_output_write(struct tt_output *output, const void *bytes, size_t size);
/* Moves whatever is at the path to PATH.old, and puts the file there. Later calls do nothing. */
struct tt_error *tt_output_commit(struct tt_output *output);
void tt_output_close(struct tt_output *output);
TT_DEFINE_CLEANUP(struct tt_output, tt_output_close)
