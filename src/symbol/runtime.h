/* Names for code that has no file: JIT output and the running kernel. */
#pragma once

#include "symbol/hits.h"

/* Each sets the `symbol` of the hits that it can name. */
struct tt_error *tt_sweep_perf_map(struct tt_module_names *names, const char *path, uint32_t owner);
struct tt_error *tt_sweep_kallsyms(struct tt_module_names *names, const char *path);
