/* What any processor may tell of a sample, in the kernel's common form. */
#pragma once

#include "source/record.h"
#include "source/values/sink.h"

/* Names the code at an address of the sampled process. The name lasts until the next call. */
struct tt_code_namer {
	const char *(*name)(void *context, uint64_t address);
	void *context;
};

/* Gives the same values for each branch, the newest first. */
void tt_branches_decode(struct tt_cursor branches, const struct tt_code_namer *namer,
			const struct tt_value_sink *sink);
/* Gives the kind, the source and the latency of a memory access, where they are known. */
void tt_access_decode(const struct tt_raw_sample *sample, const struct tt_value_sink *sink);
