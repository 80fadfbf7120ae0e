/* Why counter registers cannot be used, in words. None of these is TT_ERR_UNSUPPORTED, which would
 * let a sum over CPUs go on without the CPU. */
#pragma once

#include "count/msr_lease.h"

struct tt_error *tt_msr_explain_open(int cpu, int number);
struct tt_error *tt_msr_explain_access(int cpu, struct tt_lease_result result);
/* For an event that was being counted. */
struct tt_error *tt_msr_explain_loss(const char *event, int cpu, struct tt_lease_result result);
struct tt_error *tt_msr_explain_no_room(const char *event, int cpu, const struct tt_bank *bank,
					const struct tt_selector *selector, uint64_t vacant);
