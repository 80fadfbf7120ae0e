#include <ticktally/processor.h>

#include "arch/cpuid.h"
#include "doctor/counter_rules.h"
#include "doctor/cpuid_dump.h"
#include "event/system.h"

enum {
	AMD_HAS_TOPOLOGY = 1 << 22,
};

struct tt_cpu {
	struct tt_processor processor;
	struct tt_cpu_info info;
	struct tt_cpu_bank banks[TT_BANK_KINDS];
	struct tt_cpu_counter counters[TT_BANK_KINDS][TT_BANK_SIZE_LIMIT];
	tt_counter_rules rules;
};

TT_DEFINE_CLEANUP(struct tt_cpu, tt_cpu_close)

static struct tt_cpu_bank describe_bank(const struct tt_bank *bank, struct tt_cpu_counter *counters)
{
	static const char *const titles[] = {[TT_BANK_CORE] = "Core",
					     [TT_BANK_NORTHBRIDGE] = "Northbridge",
					     [TT_BANK_L2] = "L2",
					     [TT_BANK_L3] = "L3"};
	static const char *const scopes[] = {[TT_BANK_OF_CPU] = "CPU",
					     [TT_BANK_OF_NODE] = "node",
					     [TT_BANK_OF_L2_CACHE] = "L2 cache",
					     [TT_BANK_OF_L3_CACHE] = "L3 cache"};
	for (unsigned i = 0; i < bank->size; i++)
		counters[i] = (struct tt_cpu_counter){tt_bank_address(bank, i, TT_SELECT),
						      tt_bank_address(bank, i, TT_COUNTER)};
	return (struct tt_cpu_bank){
		.name = bank->name,
		.title = strcmp(bank->pmu, "amd_df") ? titles[bank->kind] : "Data fabric",
		.scope = scopes[bank->scope],
		.pmu = bank->pmu,
		.counters = counters,
		.size = bank->size,
		.width = bank->width,
		.global_control = bank->size && bank->has_global_control
					  ? tt_bank_address(bank, 0, TT_GLOBAL_CONTROL)
					  : 0,
	};
}

static const char *note_on(const struct tt_processor *processor)
{
	const struct tt_bank *banks = processor->banks;
	if (processor->vendor == TT_VENDOR_OTHER)
		return "ticktally knows the counter registers of AMD, Hygon and Intel processors only.";
	if (!banks[TT_BANK_CORE].size)
		return "CPUID announces no core counters.";
	if (processor->vendor == TT_VENDOR_INTEL)
		return "These are the architectural general-purpose counters. Any of them counts an "
		       "architectural event; a model's own events may be limited to some.";
	if ((banks[TT_BANK_NORTHBRIDGE].size || banks[TT_BANK_L2].size || banks[TT_BANK_L3].size) &&
	    !(processor->cpuid.extended_features & AMD_HAS_TOPOLOGY))
		return "Topology extensions are off, and Linux serves the shared banks only with "
		       "them. It tries to turn them on for Family 15h, models 10h to 6Fh.";
	return "";
}

static struct tt_error *find_pmus(struct tt_cpu *cpu)
{
	TT_AUTO_SYSTEM system = tt_event_system_native();
	TT_TRY(tt_pmus_list(&system));
	if (tt_names_find(&system.names, "cpu_core"))
		cpu->banks[TT_BANK_CORE].pmu = "cpu_core";
	for (struct tt_cpu_bank *bank = cpu->banks; bank < cpu->banks + TT_BANK_KINDS; bank++)
		bank->presence =
			tt_names_find(&system.names, bank->pmu) ? TT_PMU_PRESENT : TT_PMU_ABSENT;
	return NULL;
}

static struct tt_error *describe(const struct tt_cpuid *cpuid, bool is_own, struct tt_cpu **out)
{
	TT_CLEANUP(tt_cpu_closep) struct tt_cpu *cpu = calloc(1, sizeof(*cpu));
	TT_TRY_ALLOC(cpu);
	cpu->processor = tt_processor_describe(cpuid);
	const struct tt_processor *processor = &cpu->processor;
	cpu->info = (struct tt_cpu_info){
		.vendor = processor->cpuid.vendor,
		.brand = processor->cpuid.brand,
		.note = note_on(processor),
		.family = processor->family,
		.model = processor->model,
		.is_virtual = tt_cpuid_is_virtual(cpuid),
	};
	for (size_t kind = 0; kind < TT_BANK_KINDS; kind++)
		cpu->banks[kind] = describe_bank(&processor->banks[kind], cpu->counters[kind]);
	if (processor->vendor == TT_VENDOR_AMD && processor->banks[TT_BANK_CORE].size)
		TT_TRY(tt_counter_rules_derive(processor, &cpu->rules));
	if (is_own)
		TT_TRY(find_pmus(cpu));
	*out = TT_TAKE(cpu);
	return NULL;
}

struct tt_error *tt_cpu_open(struct tt_cpu **out)
{
	struct tt_cpuid cpuid;
	if (!tt_cpuid_read(&cpuid))
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_UNSUPPORTED,
				"this is not an x86 processor, and ticktally knows no other's counter registers"),
			"`ticktally list` shows what the kernel counts here; `ticktally cpu --cpuid FILE` describes an x86 machine");
	return describe(&cpuid, true, out);
}

struct tt_error *tt_cpu_open_dump(const char *path, struct tt_cpu **out)
{
	struct tt_cpuid cpuid;
	TT_TRY(tt_cpuid_dump_read(path, &cpuid));
	return describe(&cpuid, false, out);
}

const struct tt_cpu_info *tt_cpu_info(const struct tt_cpu *cpu)
{
	return &cpu->info;
}

const struct tt_cpu_bank *tt_cpu_bank(const struct tt_cpu *cpu, size_t index)
{
	return index < TT_BANK_KINDS ? &cpu->banks[index] : NULL;
}

const struct tt_cpu_rule *tt_cpu_rule(const struct tt_cpu *cpu, size_t index)
{
	return index < cpu->rules.count ? &cpu->rules.items[index] : NULL;
}

void tt_cpu_close(struct tt_cpu *cpu)
{
	if (cpu)
		tt_counter_rules_free(&cpu->rules);
	free(cpu);
}
