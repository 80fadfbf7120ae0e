/* Records made from /proc, for what the rings did not tell. */
#pragma once

#include "source/record.h"

/* Delivers the executable mappings that a thread has now; none if it has gone. */
struct tt_error *tt_procfs_mappings(uint32_t pid, uint32_t tid, const struct tt_sink *sink);
