/* The registers of POWER's Event-Based Branches and of its performance monitor, as a program sees
 * them. Bit 0 is the least significant. */
#pragma once

#include "base/util.h"

#if defined(__powerpc64__) && defined(_CALL_ELF) && _CALL_ELF == 2
#define TT_ARCH_HAS_EBB 1
#else
#define TT_ARCH_HAS_EBB 0
#endif

enum tt_spr {
	/* These raise SIGILL unless an EBB event of this thread is on the PMU. */
	TT_SPR_MMCR2 = 769,
	TT_SPR_PMC1 = 771, /* PMC2 to PMC6 follow. */
	TT_SPR_MMCR0 = 779,
	/* These are always there. */
	TT_SPR_BESCRS = 800, /* Sets bits of BESCR. */
	TT_SPR_BESCRR = 802, /* Clears bits of BESCR. */
	TT_SPR_EBBHR = 804,  /* Where the branch goes. */
	TT_SPR_EBBRR = 805,  /* Where it came from. */
	TT_SPR_BESCR = 806,
};

#define TT_BESCR_GE (UINT64_C(1) << 63)	 /* Branches are taken. Taking one clears it. */
#define TT_BESCR_PME (UINT64_C(1) << 32) /* The performance monitor may cause one. */
#define TT_BESCR_PMEO UINT64_C(1)	 /* It has. */

#define TT_MMCR0_FC (UINT64_C(1) << 31)	  /* All counters are frozen. */
#define TT_MMCR0_PMAE (UINT64_C(1) << 26) /* An overflow raises an alert. */
#define TT_MMCR0_PMAO (UINT64_C(1) << 7)  /* One has. */

/* Counters are numbered from 0 here, so PMC1 is 0. */
#define TT_PMC_COUNT 6
#define TT_PMC_OVERFLOW UINT32_C(0x80000000)
/* Freezes one counter while the thread is in user mode. */
#define TT_MMCR2_USER_FREEZE(pmc) (UINT64_C(1) << (62 - 9 * (pmc)))

#if TT_ARCH_HAS_EBB

/* A register's number is part of the instruction, so these take constants. */
#define TT_SPR_READ(spr)                                                               \
	({                                                                             \
		uint64_t value_;                                                       \
		__asm__ volatile("mfspr %0, %1" : "=r"(value_) : "n"(spr) : "memory"); \
		value_;                                                                \
	})
#define TT_SPR_WRITE(spr, value) \
	__asm__ volatile("mtspr %0, %1" : : "n"(spr), "r"((uint64_t)(value)) : "memory")

uint32_t tt_pmc_read(unsigned pmc);
void tt_pmc_write(unsigned pmc, uint32_t value);

/* Runs as if between two instructions of the thread, with BESCR[GE] clear. */
typedef void tt_ebb_handler(uintptr_t interrupted);

/* Points this thread's branches at an entry that keeps every register around `handler`.
 * A process has one handler. */
void tt_ebb_install(tt_ebb_handler *handler);

#endif
