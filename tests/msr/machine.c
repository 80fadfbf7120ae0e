#include "msr/machine.h"

#define BIT(n) (UINT64_C(1) << (n))
#define ENABLE BIT(22)
#define COUNT_BITS (BIT(48) - 1)
#define MERGE 0xfff

struct bank {
	unsigned size;
	uint32_t select, count, stride;
	uint64_t select_bits; /* The others are reserved. */
};

static const struct model {
	struct tt_cpuid cpuid;
	struct bank banks[BANKS];
	uint32_t control;
	uint64_t control_bits;
} models[MODELS] = {
	[MODEL_K10] =
		{
			.cpuid = {"AuthenticAMD", .signature = 0x100f42,
				  .extended_features = 0x37ff},
			.banks = {{4, 0xc0010000, 0xc0010004, 1, 0x30fffd7ffff}},
		},
	[MODEL_BULLDOZER] =
		{
			.cpuid = {"AuthenticAMD", .signature = 0x600f12,
				  .extended_features = 0x1c9bfff},
			.banks = {{6, 0xc0010200, 0xc0010201, 2, 0x30fffd7ffff},
				  {4, 0xc0010240, 0xc0010241, 2, 0xf0050ffff}},
		},
	[MODEL_ZEN4] =
		{
			.cpuid = {"AuthenticAMD", .signature = 0xa60f12,
				  .extended_features = 0x75c237ff, .perfmon_v2 = 3,
				  .bank_sizes = 0x84106},
			.banks = {{6, 0xc0010200, 0xc0010201, 2, 0x30fffd7ffff},
				  {16, 0xc0010240, 0xc0010241, 2, 0x3f0f40ffff},
				  {6, 0xc0010230, 0xc0010231, 2, 0x0307dc000040ffff}},
			.control = 0xc0000301,
			.control_bits = 0x3f,
		},
	[MODEL_SKYLAKE] =
		{
			.cpuid = {"GenuineIntel", .signature = 0x506e3, .architectural = 0x7300404},
			.banks = {{4, 0x186, 0xc1, 1, 0xffffffff}},
			.control = 0x38f,
			.control_bits = 0x70000000f,
		},
};

struct tt_cpuid machine_cpuid(const struct machine *machine)
{
	return models[machine->model].cpuid;
}

static int units_of(enum machine_bank bank)
{
	return bank == BANK_CORE ? MACHINE_CPUS : MACHINE_CPUS / 2;
}

/* Each counter has what an earlier user left behind, so that restoring differs from clearing. */
void machine_power_on(struct machine *machine)
{
	for (enum machine_bank bank = 0; bank < BANKS; bank++)
		for (int unit = 0; unit < units_of(bank); unit++)
			for (unsigned i = 0; i < models[machine->model].banks[bank].size; i++)
				machine->registers.counters[bank][unit][i] =
					(struct machine_counter){0x40 + i,
								 1000 * i + (unsigned)unit};
}

struct location {
	uint64_t *value; /* NULL if there is no such register. */
	uint64_t bits;
	bool is_count;
};

static struct location locate(struct machine *machine, int cpu, uint32_t address)
{
	const struct model *model = &models[machine->model];
	if (model->control && address == model->control)
		return (struct location){&machine->registers.control[cpu], model->control_bits,
					 false};
	for (int kind = 0; kind < BANKS; kind++) {
		const struct bank *bank = &model->banks[kind];
		struct machine_counter *counters =
			machine->registers.counters[kind][kind == BANK_CORE ? cpu : cpu / 2];
		for (unsigned i = 0; i < bank->size; i++) {
			if (address == bank->select + i * bank->stride)
				return (struct location){&counters[i].select, bank->select_bits,
							 false};
			if (address == bank->count + i * bank->stride)
				return (struct location){&counters[i].count, COUNT_BITS, true};
		}
	}
	return (struct location){0};
}

bool machine_rdmsr(struct machine *machine, int cpu, uint32_t address, uint64_t *value)
{
	struct location location = locate(machine, cpu, address);
	if (location.value)
		*value = *location.value;
	return location.value;
}

bool machine_wrmsr(struct machine *machine, int cpu, uint32_t address, uint64_t value)
{
	struct location location = locate(machine, cpu, address);
	/* Intel's counters take 32 bits at these addresses, and extend the sign. */
	if (location.is_count && machine->model == MODEL_SKYLAKE)
		value = (uint64_t)(int32_t)value & COUNT_BITS;
	if (!location.value || value & ~location.bits)
		return false;
	*location.value = value;
	return true;
}

static unsigned code_of(uint64_t select)
{
	return (unsigned)((select & 0xff) | (select >> 24 & 0x3f00));
}

static unsigned mask_of(uint64_t select)
{
	return select >> 8 & 0xff;
}

/* A bit for each core counter of Family 15h that is wired to the event. */
static unsigned wiring(unsigned code, unsigned mask)
{
	static const unsigned exceptions[][2] = {
		{0x003, 010}, {0x00b, 010}, {0x00d, 010}, {0x023, 007}, {0x043, 007}, {0x045, 007},
		{0x046, 007}, {0x054, 007}, {0x055, 007}, {0x02d, 010}, {0x02e, 011}, {0x1c0, 070},
		{0x08f, 001}, {0x187, 001}, {0x188, 001}, {0x0db, 077}, {0x0dc, 077}, {0x0dd, 077},
		{0x0de, 077}, {0x0df, 077}, {0x1d6, 077}, {0x1d8, 077},
	};
	static const unsigned rows[16] = {070, 070, 077, 077, 077, 077, 007,
					  007, 007, 007, 0,   0,   077, 007};
	bool several = mask & (mask - 1);
	if ((code == 0x000 && mask & 0x0f && mask & 0xf0) || (code == 0x004 && several))
		return 010;
	if (code == 0x031)
		return several ? 0 : 007;
	for (size_t i = 0; i < sizeof(exceptions) / sizeof(*exceptions); i++)
		if (exceptions[i][0] == code)
			return exceptions[i][1];
	return rows[code >> 4 & 0xf];
}

static bool is_legacy_node_event(uint64_t select)
{
	return select & ENABLE && (select & 0xff) >= 0xe0;
}

static unsigned core_weight(const struct machine *machine, int cpu, unsigned index)
{
	const struct machine_registers *registers = &machine->registers;
	const struct machine_counter *counters = registers->counters[BANK_CORE][cpu];
	uint64_t select = counters[index].select;
	unsigned code = code_of(select);
	if (models[machine->model].control && !(registers->control[cpu] & BIT(index)))
		return 0;
	/* A node's cores share one set of wires to the northbridge. */
	if (machine->model == MODEL_K10 && is_legacy_node_event(select))
		return is_legacy_node_event(registers->counters[BANK_CORE][cpu ^ 1][index].select)
			       ? 0
			       : (unsigned)cpu / 2 + 1;
	if (machine->model == MODEL_BULLDOZER && !(wiring(code, mask_of(select)) & BIT(index)))
		return 0;
	if (machine->model == MODEL_ZEN4) {
		uint64_t next = counters[index + 1].select;
		bool merged = index % 2 == 0 && next & ENABLE && code_of(next) == MERGE;
		if (code == MERGE || (code == 0x003 && !merged))
			return 0;
	}
	if (select & BIT(40) && !(select & BIT(41))) /* No guest runs. */
		return 0;
	return ((unsigned)cpu + 1) * ((select & BIT(16) ? 2U : 0) + (select & BIT(17) ? 1U : 0));
}

static uint64_t rate(const struct machine *machine, enum machine_bank bank, int unit,
		     unsigned index)
{
	const uint64_t whole_l3 = BIT(46) | BIT(47) | BIT(56) | BIT(57);
	uint64_t select = machine->registers.counters[bank][unit][index].select;
	if (!(select & ENABLE) || (bank == BANK_L3 && (select & whole_l3) != whole_l3))
		return 0;
	uint64_t mask = mask_of(select) | (bank == BANK_NODE ? select >> 16 & 0xf00 : 0);
	return (code_of(select) + 0x1000 * mask) *
	       (bank == BANK_CORE ? core_weight(machine, unit, index) : (unsigned)unit + 1);
}

void machine_run(struct machine *machine, uint64_t ticks)
{
	for (enum machine_bank bank = 0; bank < BANKS; bank++)
		for (int unit = 0; unit < units_of(bank); unit++)
			for (unsigned i = 0; i < models[machine->model].banks[bank].size; i++) {
				uint64_t *count = &machine->registers.counters[bank][unit][i].count;
				*count = (*count + ticks * rate(machine, bank, unit, i)) &
					 COUNT_BITS;
			}
}
