/* A made-up machine's counter registers, written from their documented behaviour. It shares no
 * address or rule with the product, so that the two can disagree.
 *
 * It has four CPUs. CPUs 0-1 are node 0 and CPUs 2-3 node 1, and each node has one L3 cache.
 * Time passes only in machine_run. In a tick, a counter gains
 *
 *     (event code + 0x1000 * unit mask) * (1 + its CPU or node) * weight
 *
 * where the weight is 2 for user mode plus 1 for kernel mode, or 1 for an event of a node. */
#pragma once

#include "arch/banks.h"

enum {
	MACHINE_CPUS = 4,
	MACHINE_COUNTERS = 16,
	MACHINE_LOG = 4096
};

enum machine_model {
	MODEL_K10,
	MODEL_BULLDOZER,
	MODEL_ZEN4,
	MODEL_SKYLAKE,
	MODELS
};

enum machine_obstacle {
	OBSTACLE_NONE,
	OBSTACLE_NO_DRIVER,
	OBSTACLE_NO_CAPABILITY,
	OBSTACLE_LOCKDOWN,
	OBSTACLE_WRITES_OFF,
	OBSTACLE_WRITES_IGNORED,
	OBSTACLE_NO_REGISTERS,
	OBSTACLES
};

enum machine_bank {
	BANK_CORE,
	BANK_NODE,
	BANK_L3,
	BANKS
};

struct machine_registers {
	struct machine_counter {
		uint64_t select, count;
	} counters[BANKS][MACHINE_CPUS][MACHINE_COUNTERS]; /* By CPU, or else by node. */
	uint64_t control[MACHINE_CPUS];
};

/* It lies in a shared mapping of a file, and so outlasts the process under test. */
struct machine {
	enum machine_model model;
	enum machine_obstacle obstacle;
	struct machine_registers registers;
	_Atomic unsigned opens, closes, writes;
	struct machine_write {
		int cpu;
		uint32_t address;
		uint64_t value;
	} log[MACHINE_LOG]; /* Every write that was tried through the device. */
};

/* These keep it in the folder that $FAKE_MACHINE names, and abort on failure. */
struct machine *machine_create(enum machine_model model, enum machine_obstacle obstacle);
struct machine *machine_get(void);
/* Writes one of its system files, such as "sys/devices/system/cpu/online". */
void machine_put_file(const char *name, const char *text);

void machine_power_on(struct machine *machine);
struct tt_cpuid machine_cpuid(const struct machine *machine);
void machine_run(struct machine *machine, uint64_t ticks);
/* As the instructions do, which is how the kernel gets at them. False for a fault. */
bool machine_rdmsr(struct machine *machine, int cpu, uint32_t address, uint64_t *value);
bool machine_wrmsr(struct machine *machine, int cpu, uint32_t address, uint64_t value);
