/* Names for code that has no file: JIT output, by its perf map. */
#pragma once

#include "profile/profile.h"
#include "symbol/hits.h"

/* Each sets the `symbol` of the hits that it can name. */
struct tt_error *tt_sweep_perf_map(struct tt_module_names *names, const char *path, uint32_t owner);
/* `path` is the perf map's. */
struct tt_error *tt_sweep_jit(struct tt_module_names *names, const char *path,
			      const struct tt_module *module);
