/* The one way to the place where a file is written, renamed or removed. Root follows another
 * user's link only to a directory that this user could write to. */
#pragma once

#include <ticktally/output.h>

#include "base/error.h"
#include "object/path.h"

/* The directory of `path`, and whatever has its last name there: a link is not followed. */
struct tt_error *tt_destination_find(const char *path, struct tt_path_end *end);
/* Opens what is there for writing, unless another user may have planted it. */
struct tt_error *tt_destination_open(const char *path, const struct tt_path_end *end, int flags,
				     int *out);
struct tt_error *tt_cannot_write(const char *path, int number);
