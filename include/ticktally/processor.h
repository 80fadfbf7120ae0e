/* libticktally-profile: a processor's counter registers, as its CPUID values describe them. */
#ifndef TICKTALLY_PROCESSOR_H
#define TICKTALLY_PROCESSOR_H

#include <stddef.h>
#include <stdint.h>

#include <ticktally/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The description of a processor. */
struct tt_cpu;

struct tt_cpu_info {
	const char *vendor; /* Such as "AuthenticAMD". Like `brand`, it may hold any bytes. */
	const char *brand;  /* May be empty. */
	const char *note;   /* What the banks alone do not tell; may be empty. */
	uint32_t family, model;
	uint32_t is_virtual;
};

enum tt_pmu_presence {
	TT_PMU_UNKNOWN, /* The processor is another machine's. */
	TT_PMU_PRESENT,
	TT_PMU_ABSENT,
};

struct tt_cpu_counter {
	uint32_t select, counter; /* Register addresses. */
};

struct tt_cpu_bank {
	const char *name;  /* "core", "northbridge", "l2" or "l3". */
	const char *title; /* For people, such as "Data fabric". */
	const char *scope; /* What has one such bank: "CPU", "node", "L2 cache" or "L3 cache". */
	const char *pmu;   /* The kernel's name for it. */
	const struct tt_cpu_counter *counters;
	uint32_t size;		 /* 0 if the processor lacks the bank. */
	uint32_t width;		 /* Bits in a counter. */
	uint32_t global_control; /* Its address, or 0. */
	uint32_t presence;	 /* enum tt_pmu_presence */
};

/* Which core counters some events may use. The first rule that matches an event holds. */
struct tt_cpu_rule {
	/* Lists such as "0x023, 0x045-0x046", each NULL if the rule does not ask about it. */
	const char *codes, *low_bytes, *unit_masks;
	uint64_t counters; /* A bit for each. */
};

/* Describes this machine's processor. It needs no privilege, and fails except on x86. */
TT_API struct tt_error *tt_cpu_open(struct tt_cpu **out);
/* Describes the first CPU in the output of `cpuid -r`. The path "-" is standard input. */
TT_API struct tt_error *tt_cpu_open_dump(const char *path, struct tt_cpu **out);
/* Which processor it is. `cpu` owns the result. */
TT_API const struct tt_cpu_info *tt_cpu_info(const struct tt_cpu *cpu);
/* A bank of counters. Counts from 0, and gives NULL after the last. `cpu` owns the result. */
TT_API const struct tt_cpu_bank *tt_cpu_bank(const struct tt_cpu *cpu, size_t index);
/* A rule on which counters some events may use, likewise. */
TT_API const struct tt_cpu_rule *tt_cpu_rule(const struct tt_cpu *cpu, size_t index);
/* Releases it. Accepts NULL. */
TT_API void tt_cpu_close(struct tt_cpu *cpu);

#ifdef __cplusplus
}
#endif
#endif
