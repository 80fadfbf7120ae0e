#include "arch/ebb.h"

#if TT_ARCH_HAS_EBB

#define EACH_PMC(action) action(0) action(1) action(2) action(3) action(4) action(5)

uint32_t tt_pmc_read(unsigned pmc)
{
#define READ(n) \
	case n: \
		return (uint32_t)TT_SPR_READ(TT_SPR_PMC1 + n);
	switch (pmc) {
		EACH_PMC(READ)
	}
	return 0;
}

void tt_pmc_write(unsigned pmc, uint32_t value)
{
#define WRITE(n)                                      \
	case n:                                       \
		TT_SPR_WRITE(TT_SPR_PMC1 + n, value); \
		break;
	switch (pmc) {
		EACH_PMC(WRITE)
	}
}

/* Only the entry reads it. */
__attribute__((used)) tt_ebb_handler *_Atomic tt_ebb_installed;

__attribute__((visibility("hidden"))) void tt_ebb_entry(void);

void tt_ebb_install(tt_ebb_handler *handler)
{
	tt_ebb_installed = handler;
	TT_SPR_WRITE(TT_SPR_EBBHR, (uintptr_t)tt_ebb_entry);
}

/* The processor saves only the address, in EBBRR. C code keeps r13 to r31 and the entry keeps the
 * rest. That means all 64 vector registers, as C keeps only half of each of vs14 to vs31. */
__asm__(
	/* The frame, above the 32-byte header that a callee writes to. */
	"	.set .Lgpr, 32\n"
	"	.set .Llr, .Lgpr + 13 * 8\n"
	"	.set .Lctr, .Llr + 8\n"
	"	.set .Lxer, .Lctr + 8\n"
	"	.set .Lcr, .Lxer + 8\n"
	"	.set .Lfpscr, .Lcr + 8\n"
	"	.set .Lebbrr, .Lfpscr + 8\n"
	"	.set .Lscratch, .Lebbrr + 8\n"
	"	.set .Lvscr, .Lscratch + 8\n"
	"	.set .Lvsr, .Lvscr + 16\n"
	"	.set .Lred_zone, 512\n"
	"	.set .Lframe, .Lvsr + 64 * 16 + .Lred_zone\n"
	"	.if .Lvscr % 16\n"
	"	.error \"the vector area is not aligned\"\n"
	"	.endif\n"

	"	.macro each_gpr instruction\n"
	"	.irp n, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12\n"
	"	\\instruction \\n, .Lgpr + 8 * \\n(1)\n"
	"	.endr\n"
	"	.endm\n"

	"	.macro each_vsr instruction\n"
	"	.set .Ln, 0\n"
	"	.rept 64\n"
	"	li 4, .Lvsr + 16 * .Ln\n"
	"	\\instruction .Ln, 1, 4\n"
	"	.set .Ln, .Ln + 1\n"
	"	.endr\n"
	"	.endm\n"

	"	.pushsection .text\n"
	"	.p2align 4\n"
	"	.globl tt_ebb_entry\n"
	"	.hidden tt_ebb_entry\n"
	"	.type tt_ebb_entry, @function\n"
	"tt_ebb_entry:\n"
	/* Unwinders go on from EBBRR, through the column that signal frames use for it. */
	"	.cfi_startproc\n"
	"	.cfi_signal_frame\n"
	"	.cfi_return_column 67\n"
	"	.cfi_undefined 67\n"
	"	stdu 1, -.Lframe(1)\n"
	"	.cfi_def_cfa_offset .Lframe\n"
	"	each_gpr std\n"
	"	mflr 4\n"
	"	mfctr 5\n"
	"	mfxer 6\n"
	"	mfcr 7\n"
	"	mfspr 3, 805\n" /* EBBRR, the handler's argument. */
	"	std 4, .Llr(1)\n"
	"	std 5, .Lctr(1)\n"
	"	std 6, .Lxer(1)\n"
	"	std 7, .Lcr(1)\n"
	"	std 3, .Lebbrr(1)\n"
	"	.cfi_offset 65, .Llr - .Lframe\n"
	"	.cfi_offset 67, .Lebbrr - .Lframe\n"
	"	each_vsr stxvd2x\n"
	"	mfvscr 0\n"
	"	li 4, .Lvscr\n"
	"	stvx 0, 1, 4\n"
	"	mffs 0\n"
	"	stfd 0, .Lfpscr(1)\n"
	/* The handler rounds to nearest and traps on nothing. */
	"	xxlxor 0, 0, 0\n"
	"	mtfsf 0xff, 0, 1, 0\n"

	/* r2 may be another module's TOC. */
	"	bcl 20, 31, 1f\n"
	"1:	mflr 2\n"
	"	addis 2, 2, (.TOC. - 1b)@ha\n"
	"	addi 2, 2, (.TOC. - 1b)@l\n"
	"	addis 12, 2, tt_ebb_installed@toc@ha\n"
	"	ld 12, tt_ebb_installed@toc@l(12)\n"
	"	mtctr 12\n"
	"	bctrl\n"

	/* Drops any reservation, so that an interrupted atomic sequence starts again. */
	"	li 4, .Lscratch\n"
	"	stdcx. 4, 1, 4\n"
	"	lfd 0, .Lfpscr(1)\n"
	"	mtfsf 0xff, 0, 1, 0\n"
	"	li 4, .Lvscr\n"
	"	lvx 0, 1, 4\n"
	"	mtvscr 0\n"
	"	each_vsr lxvd2x\n"
	"	ld 3, .Lebbrr(1)\n" /* A child that the handler forked has lost it. */
	"	mtspr 805, 3\n"
	"	ld 4, .Llr(1)\n"
	"	ld 5, .Lctr(1)\n"
	"	ld 6, .Lxer(1)\n"
	"	ld 7, .Lcr(1)\n"
	"	mtlr 4\n"
	"	mtctr 5\n"
	"	mtxer 6\n"
	"	mtcr 7\n"
	"	each_gpr ld\n"
	"	addi 1, 1, .Lframe\n"
	"	.cfi_def_cfa_offset 0\n"
	"	.cfi_restore 65\n"
	"	.cfi_undefined 67\n"
	"	rfebb 1\n"
	"	.cfi_endproc\n"
	"	.size tt_ebb_entry, . - tt_ebb_entry\n"
	"	.popsection\n");

#endif
