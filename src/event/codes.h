/* What the generic events are on each generation of processor. */
#pragma once

#include "arch/banks.h"
#include "kernel/perf.h"

/* The raw code of a hardware or cache event, or 0 if the processor has none. */
uint64_t tt_generic_code(const struct tt_processor *processor, const struct perf_event_attr *attr);
