#include "arch/banks.h"

#include <assert.h>
#include <string.h>

struct tt_bank_layout {
	uint32_t select, counter; /* Of index 0. */
	uint32_t stride;
	uint32_t global_control;
};

static const struct tt_bank_layout amd_legacy = {0xc0010000, 0xc0010004, 1, 0},
				   amd_core = {0xc0010200, 0xc0010201, 2, 0xc0000301},
				   amd_northbridge = {0xc0010240, 0xc0010241, 2, 0},
				   amd_cache = {0xc0010230, 0xc0010231, 2, 0},
				   intel_core = {0x186, 0xc1, 1, 0x38f},
				   intel_core_v6 = {0x1901, 0x1900, 4, 0x38f};

enum {
	AMD_HAS_CORE_BANK = 1 << 23,
	AMD_HAS_NORTHBRIDGE_BANK = 1 << 24,
	AMD_HAS_CACHE_BANK = 1 << 28,
	AMD_WIDTH = 48,
	/* Other registers follow the eighth at the original addresses. */
	INTEL_SIZE_BEFORE_V6 = 8,
	/* The upper half of the global control belongs to the fixed counters. */
	INTEL_SIZE_LIMIT = 32,
};

static const struct tt_bank absent_banks[TT_BANK_KINDS] = {
	{.kind = TT_BANK_CORE, .scope = TT_BANK_OF_CPU, .name = "core", .pmu = "cpu"},
	{.kind = TT_BANK_NORTHBRIDGE,
	 .scope = TT_BANK_OF_NODE,
	 .name = "northbridge",
	 .pmu = "amd_nb"},
	{.kind = TT_BANK_L2, .scope = TT_BANK_OF_L2_CACHE, .name = "l2", .pmu = "amd_l2"},
	{.kind = TT_BANK_L3, .scope = TT_BANK_OF_L3_CACHE, .name = "l3", .pmu = "amd_l3"},
};

static unsigned bits(uint32_t value, unsigned first, unsigned last)
{
	return (value >> first) & ((2U << (last - first)) - 1);
}

static void provide(struct tt_bank *bank, const struct tt_bank_layout *layout, unsigned size,
		    unsigned width)
{
	bank->layout = layout;
	bank->size = size;
	bank->width = width;
}

static void describe_amd(struct tt_processor *processor)
{
	uint32_t flags = processor->cpuid.extended_features, sizes = processor->cpuid.bank_sizes;
	bool is_v2 = processor->cpuid.perfmon_v2 & 1, is_zen = processor->family >= TT_FAMILY_ZEN;
	struct tt_bank *banks = processor->banks;

	if (flags & AMD_HAS_CORE_BANK) {
		provide(&banks[TT_BANK_CORE], &amd_core, is_v2 ? bits(sizes, 0, 3) : 6, AMD_WIDTH);
		banks[TT_BANK_CORE].has_global_control = is_v2;
	} else if (processor->family >= TT_FAMILY_K7) {
		provide(&banks[TT_BANK_CORE], &amd_legacy, 4, AMD_WIDTH);
	}
	if (flags & AMD_HAS_NORTHBRIDGE_BANK)
		provide(&banks[TT_BANK_NORTHBRIDGE], &amd_northbridge,
			is_v2 ? bits(sizes, 10, 15) : 4, AMD_WIDTH);
	if (is_zen)
		banks[TT_BANK_NORTHBRIDGE].pmu = "amd_df";
	/* One flag and one set of addresses, which Zen gave to another cache. */
	if (flags & AMD_HAS_CACHE_BANK)
		provide(&banks[is_zen ? TT_BANK_L3 : TT_BANK_L2], &amd_cache, is_zen ? 6 : 4,
			AMD_WIDTH);
}

static void describe_intel(struct tt_processor *processor)
{
	uint32_t leaf = processor->cpuid.architectural;
	unsigned version = bits(leaf, 0, 7), size = bits(leaf, 8, 15), width = bits(leaf, 16, 23);
	unsigned limit = version >= 6 ? INTEL_SIZE_LIMIT : INTEL_SIZE_BEFORE_V6;
	struct tt_bank *core = &processor->banks[TT_BANK_CORE];

	if (!version || !width || width > 64)
		return;
	provide(core, version >= 6 ? &intel_core_v6 : &intel_core, TT_MIN(size, limit), width);
	core->has_global_control = version >= 2;
}

struct tt_processor tt_processor_describe(const struct tt_cpuid *cpuid)
{
	uint32_t signature = cpuid->signature;
	struct tt_processor processor = {
		.cpuid = *cpuid,
		.family = bits(signature, 8, 11),
		.model = bits(signature, 4, 7),
		.nodes_per_package = bits(cpuid->nodes, 8, 10) + 1,
	};

	if (processor.family == 0xf)
		processor.family += bits(signature, 20, 27);
	if (processor.family >= 6)
		processor.model |= bits(signature, 16, 19) << 4;
	memcpy(processor.banks, absent_banks, sizeof absent_banks);
	if (!strcmp(cpuid->vendor, "AuthenticAMD") || !strcmp(cpuid->vendor, "HygonGenuine")) {
		processor.vendor = TT_VENDOR_AMD;
		describe_amd(&processor);
	} else if (!strcmp(cpuid->vendor, "GenuineIntel")) {
		processor.vendor = TT_VENDOR_INTEL;
		describe_intel(&processor);
	}
	return processor;
}

uint32_t tt_bank_address(const struct tt_bank *bank, unsigned index, enum tt_bank_register which)
{
	const struct tt_bank_layout *layout = bank->layout;

	assert(index < bank->size);
	if (which == TT_GLOBAL_CONTROL) {
		assert(bank->has_global_control);
		return layout->global_control;
	}
	return (which == TT_SELECT ? layout->select : layout->counter) + index * layout->stride;
}
