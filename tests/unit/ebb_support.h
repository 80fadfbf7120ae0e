/* What a test needs to wait for Event-Based Branches, on POWER or in QEMU. */
#pragma once

#include <stdio.h>
#include <sys/auxv.h>

#include "arch/ebb.h"

static _Atomic unsigned long kicks;

static inline void report_kicks(void)
{
	if (kicks)
		dprintf(STDOUT_FILENO, "QEMU needed %lu kicks\n", kicks);
	kicks = 0;
}

#if TT_ARCH_HAS_EBB

static inline bool has_ebb(void)
{
	return getauxval(AT_HWCAP2) & PPC_FEATURE2_HAS_EBB;
}

/* Two instructions a turn. */
static inline void spin(uint64_t turns)
{
	__asm__ volatile("mtctr %0; 1: nop; bdnz 1b" : : "r"(turns) : "ctr", "memory");
}

/* QEMU drops an overflow that comes while branches are off, and swallows most overflows of an
 * instruction count. Either leaves an alert that is never taken, which a wait loop raises again
 * with this. Real POWER is never kicked, as that would hide a lost branch. */
static inline void kick_qemu(void)
{
	static _Atomic int emulated = -1;
	if (emulated < 0)
		emulated = getenv("TICKTALLY_EMULATED") != NULL;
	uint64_t mmcr0 = emulated ? TT_SPR_READ(TT_SPR_MMCR0) : 0;
	if (!(mmcr0 & TT_MMCR0_PMAO))
		return;
	kicks++;
	/* The PMC is still overflowed. Without isync, QEMU would swallow the branch again. */
	__asm__ volatile("mtspr %0, %1; mtspr %2, %3; isync"
			 :
			 : "n"(TT_SPR_BESCR), "r"(TT_BESCR_GE | TT_BESCR_PME), "n"(TT_SPR_MMCR0),
			   "r"((mmcr0 & ~(TT_MMCR0_FC | TT_MMCR0_PMAO)) | TT_MMCR0_PMAE)
			 : "memory");
}

#endif
