/* From CPUID leaves, this machine's or written down, to the values that decide. */
#pragma once

#include "arch/banks.h"

struct tt_cpuid_leaf {
	uint32_t eax, ebx, ecx, edx;
};

/* Gives subleaf 0 of a leaf. */
typedef struct tt_cpuid_leaf tt_cpuid_source(void *context, uint32_t leaf);

/* Asks only for the leaves that the processor has and that mean something for its vendor. */
struct tt_cpuid tt_cpuid_gather(tt_cpuid_source *source, void *context);
/* False on a machine that has no CPUID. */
bool tt_cpuid_read(struct tt_cpuid *cpuid);

static inline bool tt_cpuid_is_virtual(const struct tt_cpuid *cpuid)
{
	return cpuid->features >> 31;
}

#define TT_CPUID_EXTENDED UINT32_C(0x80000000)
#define TT_CPUID_BRAND UINT32_C(0x80000002) /* And the next two. */
#define TT_CPUID_NODES UINT32_C(0x8000001e)
