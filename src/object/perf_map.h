/* The /tmp/perf-PID.map files in which JIT compilers name their code. */
#pragma once

#include "base/error.h"

/* `name` lasts only for the call. */
typedef void tt_perf_map_fn(void *context, uint64_t start, uint64_t size, const char *name);

/* Gives each well-formed entry, in the file's order. The directory is open to all users, so the
 * file must be a regular one, not a link, and belong to `owner`. */
struct tt_error *tt_perf_map_read(const char *path, uint32_t owner, tt_perf_map_fn *take,
				  void *context);
