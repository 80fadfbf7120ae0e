/* A processor's counter registers: which banks it has, and where each register lies. */
#pragma once

#include "base/error.h"

/* The CPUID values that decide. A leaf above the processor's highest is all zeros. */
struct tt_cpuid {
	char vendor[13];
	char brand[49];
	uint32_t signature;		 /* Leaf 1, EAX. */
	uint32_t features;		 /* Leaf 1, ECX. */
	uint32_t extended_features;	 /* Leaf 0x80000001, ECX. */
	uint32_t perfmon_v2, bank_sizes; /* Leaf 0x80000022, EAX and EBX. */
	uint32_t architectural;		 /* Leaf 0xa, EAX. */
	uint32_t nodes;			 /* Leaf 0x8000001e, ECX. */
};

/* AMD's. */
enum {
	TT_FAMILY_K7 = 6,
	TT_FAMILY_K10 = 0x10,
	TT_FAMILY_BULLDOZER = 0x15,
	TT_FAMILY_ZEN = 0x17,
	TT_FAMILY_ZEN3 = 0x19,
};

enum tt_bank_kind {
	TT_BANK_CORE,
	TT_BANK_NORTHBRIDGE, /* The data fabric, from Family 17h on. */
	TT_BANK_L2,
	TT_BANK_L3,
	TT_BANK_KINDS
};

/* Which CPUs reach the same registers. */
enum tt_bank_scope {
	TT_BANK_OF_CPU,
	TT_BANK_OF_NODE,
	TT_BANK_OF_L2_CACHE,
	TT_BANK_OF_L3_CACHE,
};

enum {
	TT_BANK_SIZE_LIMIT = 64
};

struct tt_bank {
	enum tt_bank_kind kind;
	enum tt_bank_scope scope;
	const char *name; /* As in `ticktally cpu --json`. */
	const char *pmu;  /* The kernel's name for it. */
	unsigned size;	  /* How many counters; 0 if the processor lacks the bank. */
	unsigned width;	  /* Bits in a counter. */
	/* Then counter N counts only while bit N of the global control is set. */
	bool has_global_control;
	const struct tt_bank_layout *layout; /* For tt_bank_address alone. */
};

enum tt_vendor {
	TT_VENDOR_OTHER,
	TT_VENDOR_AMD,
	TT_VENDOR_INTEL,
};

struct tt_processor {
	struct tt_cpuid cpuid;
	enum tt_vendor vendor;
	unsigned family, model;
	unsigned nodes_per_package;
	struct tt_bank banks[TT_BANK_KINDS];
};

enum tt_bank_register {
	TT_SELECT,
	TT_COUNTER,
	TT_GLOBAL_CONTROL, /* One for the bank; its index is 0. */
};

/* A bit for each of its counters. */
static inline uint64_t tt_bank_counters(const struct tt_bank *bank)
{
	return bank->size < 64 ? (UINT64_C(1) << bank->size) - 1 : UINT64_MAX;
}

struct tt_processor tt_processor_describe(const struct tt_cpuid *cpuid);
/* The only place that computes a register's address. */
uint32_t tt_bank_address(const struct tt_bank *bank, unsigned index, enum tt_bank_register which);
