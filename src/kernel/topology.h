/* Which CPUs reach the same counter registers. */
#pragma once

#include "arch/banks.h"

/* A number that two CPUs have in common exactly if they share the registers of `scope`. */
struct tt_error *tt_topology_unit(const struct tt_processor *processor, int cpu,
				  enum tt_bank_scope scope, uint64_t *unit);
