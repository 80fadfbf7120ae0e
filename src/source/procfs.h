/* Records made from /proc, for what the rings did not tell. */
#pragma once

#include "source/record.h"
#include "source/request.h"

/* Delivers the executable mappings that a thread has now; none if it has gone. */
struct tt_error *tt_procfs_mappings(uint32_t pid, uint32_t tid, const struct tt_sink *sink);
/* Delivers the threads and mappings of the running processes that a request concerns. */
struct tt_error *tt_procfs_describe(const struct tt_request *request, bool with_data,
				    const struct tt_sink *sink);
