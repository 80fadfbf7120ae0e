#include "event/codes.h"

enum generation {
	BEFORE_ZEN,
	ZEN1,
	ZEN2_OR_3,
	FROM_ZEN4,
	INTEL,
	GENERATIONS
};

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE(cache, operation, result)                                          \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache +                        \
				    PERF_COUNT_HW_CACHE_OP_##operation * 0x100 + \
				    PERF_COUNT_HW_CACHE_RESULT_##result * 0x10000

/* They are the kernel's choices, so that both back ends count the same. */
static const struct {
	uint32_t type, config;
	uint64_t codes[GENERATIONS];
} generics[] = {
	{HARDWARE(CPU_CYCLES), {0x76, 0x76, 0x76, 0x76, 0x3c}},
	{HARDWARE(INSTRUCTIONS), {0xc0, 0xc0, 0xc0, 0xc0, 0xc0}},
	{HARDWARE(BRANCH_INSTRUCTIONS), {0xc2, 0xc2, 0xc2, 0xc2, 0xc4}},
	{HARDWARE(BRANCH_MISSES), {0xc3, 0xc3, 0xc3, 0xc3, 0xc5}},
	{HARDWARE(CACHE_REFERENCES), {0x77d, 0xff60, 0xff60, 0xff60, 0x4f2e}},
	{HARDWARE(CACHE_MISSES), {0x77e, 0x964, 0x964, 0x964, 0x412e}},
	{HARDWARE(STALLED_CYCLES_FRONTEND), {0xd0, 0x287, 0xa9, 0xa9}},
	{HARDWARE(STALLED_CYCLES_BACKEND), {0xd1, 0x187}},
	{HARDWARE(REF_CPU_CYCLES), {[FROM_ZEN4] = 0x100000120}},
	{HARDWARE(BUS_CYCLES), {[INTEL] = 0x13c}},
	{CACHE(L1D, READ, ACCESS), {0x40, 0x40, 0x40, 0x40}},
	{CACHE(L1D, READ, MISS), {0x141, 0xc860, 0xc860, 0xc860}},
	{CACHE(L1D, PREFETCH, ACCESS), {0x267, 0xff5a, 0xff5a, 0xff5a}},
	{CACHE(L1D, PREFETCH, MISS), {0x167}},
	{CACHE(L1I, READ, ACCESS), {0x80, 0x80, 0x80, 0x80}},
	{CACHE(L1I, READ, MISS), {0x81, 0x81, 0x81, 0x81}},
	{CACHE(L1I, PREFETCH, ACCESS), {0x14b}},
	{CACHE(LL, READ, ACCESS), {0x37d}},
	{CACHE(LL, READ, MISS), {0x37e}},
	{CACHE(LL, WRITE, ACCESS), {0x17f}},
	{CACHE(DTLB, READ, ACCESS), {0x40, 0xff45, 0xff45, 0xff45}},
	{CACHE(DTLB, READ, MISS), {0x746, 0xf045, 0xf045, 0xf045}},
	{CACHE(ITLB, READ, ACCESS), {0x80, 0x84, 0x84, 0x84}},
	{CACHE(ITLB, READ, MISS), {0x385, 0xff85, 0xff85, 0xff85}},
	{CACHE(BPU, READ, ACCESS), {0xc2, 0xc2, 0xc2, 0xc2, 0xc4}},
	{CACHE(BPU, READ, MISS), {0xc3, 0xc3, 0xc3, 0xc3, 0xc5}},
};

static enum generation generation_of(const struct tt_processor *processor)
{
	unsigned family = processor->family, model = processor->model;
	if (processor->vendor == TT_VENDOR_INTEL)
		return INTEL;
	if (family < TT_FAMILY_ZEN)
		return BEFORE_ZEN;
	if (family == TT_FAMILY_ZEN)
		return model < 0x30 || model >> 4 == 5 ? ZEN1 : ZEN2_OR_3;
	if (family < TT_FAMILY_ZEN3) /* Hygon. */
		return ZEN1;
	bool zen4 = model >> 4 == 1 || (model >= 0x60 && model <= 0xaf);
	return zen4 || family > TT_FAMILY_ZEN3 ? FROM_ZEN4 : ZEN2_OR_3;
}

uint64_t tt_generic_code(const struct tt_processor *processor, const struct perf_event_attr *attr)
{
	for (size_t i = 0; i < TT_COUNT(generics); i++)
		if (generics[i].type == attr->type && generics[i].config == attr->config)
			return generics[i].codes[generation_of(processor)];
	return 0;
}
