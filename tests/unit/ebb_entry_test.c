/* The entry of an Event-Based Branch leaves no trace on the code that it interrupts. */
#include "ebb.h"

#if TT_ARCH_HAS_EBB

#include <errno.h>
#include <execinfo.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

struct registers {
	_Alignas(16) uint64_t gpr[32];
	uint64_t lr, ctr, xer, cr, fpscr, padding;
	uint32_t vscr[4];
	uint64_t vsr[64][2];
	uint64_t red_zone[36];
};

struct trial {
	struct registers callers, before, after;
};

_Static_assert(sizeof(struct registers) == 1632, "the assembly below knows the layout");

/* Loads `before`, adds 1 to r30 as often as CTR says, and stores `after`. It leaves out r1, r13
 * and r31, which points at the trial. */
void run_trial(struct trial *trial);
extern const char trial_loop[], trial_loop_end[];

__asm__(".macro gprs op, at\n"
	"	.irp n, 0,2,3,4,5,6,7,8,9,10,11,12,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
	"	\\op \\n, \\at + 8 * \\n(31)\n"
	"	.endr\n"
	".endm\n"
	".macro vsrs op, at\n"
	"	.set .Li, 0\n"
	"	.rept 64\n"
	"	li 3, \\at + 320 + 16 * .Li; \\op .Li, 31, 3\n"
	"	.set .Li, .Li + 1\n"
	"	.endr\n"
	".endm\n"
	".macro red_zone from, from_base, to, to_base\n"
	"	.set .Li, 0\n"
	"	.rept 36\n"
	"	ld 3, \\from + .Li(\\from_base); std 3, \\to + .Li(\\to_base)\n"
	"	.set .Li, .Li + 8\n"
	"	.endr\n"
	".endm\n"
	".macro store_all at\n"
	"	gprs std, \\at\n"
	"	mflr 3; std 3, \\at + 256(31); mfctr 3; std 3, \\at + 264(31)\n"
	"	mfxer 3; std 3, \\at + 272(31); mfcr 3; std 3, \\at + 280(31)\n"
	"	vsrs stxvd2x, \\at\n"
	"	mffs 0; stfd 0, \\at + 288(31)\n"
	"	mfvscr 0; li 3, \\at + 304; stvx 0, 31, 3\n"
	"	red_zone -288, 1, \\at+1344, 31\n"
	".endm\n"
	".macro load_all at\n"
	"	red_zone \\at+1344, 31, -288, 1\n"
	"	li 3, \\at + 304; lvx 0, 31, 3; mtvscr 0\n"
	"	lfd 0, \\at + 288(31); mtfsf 0xff, 0, 1, 0\n"
	"	vsrs lxvd2x, \\at\n"
	"	ld 3, \\at + 256(31); mtlr 3; ld 3, \\at + 264(31); mtctr 3\n"
	"	ld 3, \\at + 272(31); mtxer 3; ld 3, \\at + 280(31); mtcr 3\n"
	"	gprs ld, \\at\n"
	".endm\n"
	".pushsection .text\n"
	".p2align 4\n"
	".type run_trial, @function\n"
	"run_trial:\n"
	"	stdu 1, -48(1); std 31, 32(1); mr 31, 3\n"
	"	store_all 0\n"
	"	load_all 1632\n"
	"trial_loop:\n"
	"	addi 30, 30, 1; bdnz trial_loop\n"
	"trial_loop_end:\n"
	"	store_all 3264\n"
	"	load_all 0\n"
	"	ld 31, 32(1); addi 1, 1, 48; blr\n"
	".popsection\n");

#define TEN(prefix)                                                                         \
	prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", prefix "5", prefix "6", \
		prefix "7", prefix "8", prefix "9"

static _Atomic uint64_t calls_in_loop, callbacks_fpscr;

static void clobber(struct watch *watch)
{
	uint64_t fpscr;
	__asm__ volatile("mffs 0; mfvsrd %0, 0" : "=r"(fpscr) : : "vs0");
	callbacks_fpscr |= fpscr;
	calls_in_loop += watch->address >= (uintptr_t)trial_loop &&
			 watch->address < (uintptr_t)trial_loop_end;
	__asm__ volatile(
		".irp n, 0,3,4,5,6,7,8,9,10,11,12\n li \\n, 1\n .endr\n"
		"mtctr 3; mtlr 3; mtxer 3; mtcrf 0xc7, 3; mtfsfi 7, 2\n"
		".set .Lv, 0\n .rept 64\n xxlxor .Lv, .Lv, .Lv\n .set .Lv, .Lv + 1\n .endr\n"
		"mtvscr 0"
		:
		:
		: "r0", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "ctr", "lr",
		  "xer", "cr0", "cr1", "cr5", "cr6", "cr7", TEN("vs"), TEN("vs1"), TEN("vs2"),
		  TEN("vs3"), TEN("vs4"), TEN("vs5"), "vs60", "vs61", "vs62", "vs63");
}

static struct registers random_registers(uint64_t *seed)
{
	uint64_t words[sizeof(struct registers) / sizeof(uint64_t)];
	for (size_t i = 0; i < TT_COUNT(words); i++)
		words[i] = next_random(seed) << 32 ^ next_random(seed);
	struct registers registers;
	memcpy(&registers, words, sizeof(registers));
	registers.gpr[1] = registers.gpr[13] = registers.gpr[31] = registers.padding = 0;
	registers.ctr = PERIOD;
	registers.xer &= 0xe0000000; /* Summary overflow, overflow and carry. */
	registers.cr &= UINT32_MAX;
	registers.fpscr = 0x02000001; /* Inexact, and rounding towards zero. */
	memset(registers.vscr, 0, sizeof(registers.vscr));
	/* Non-Java mode, and saturation. */
	registers.vscr[__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 3 : 0] = 0x10001;
	return registers;
}

TEST(registers_and_the_red_zone_survive_a_callback_that_clobbers_them)
{
	start("cycles", PERIOD, clobber);
	uint64_t seed = 1;
	for (int round = 0; round < 1000 && calls_in_loop < 200; round++) {
		struct trial trial = {.before = random_registers(&seed)};
		kick_qemu();
		run_trial(&trial);
		trial.before.gpr[30] += trial.before.ctr;
		trial.before.ctr = 0;
		assert_memory_equal(&trial.before, &trial.after, sizeof(trial.after));
	}
	assert_true(calls_in_loop >= 200);
	assert_int_equal(callbacks_fpscr, 0);
}

static void spoil_errno(struct watch *watch)
{
	(void)watch;
	errno = EDOM;
}

TEST(errno_survives)
{
	struct watch *watch = start("cycles", PERIOD, spoil_errno);
	errno = ENOTTY;
	assert_true(await_calls(watch, 5));
	assert_int_equal(errno, ENOTTY);
}

static void *frames[32];
static int frame_count;

static void trace_back(struct watch *watch)
{
	frame_count = backtrace(frames, TT_COUNT(frames));
	tt_error_free(tt_overflow_freeze(watch->overflow));
}

TEST(a_backtrace_passes_through_the_entry)
{
	frame_count = backtrace(frames, TT_COUNT(frames)); /* The first one loads a library. */
	void *outermost = frames[frame_count - 1];
	struct watch *watch = start("cycles", PERIOD, trace_back);
	assert_true(await_calls(watch, 1));
	int interrupted = 0;
	for (int i = 0; i < frame_count; i++)
		interrupted += (uintptr_t)frames[i] == watch->address;
	assert_int_equal(interrupted, 1);
	assert_ptr_equal(frames[frame_count - 1], outermost);
}

static bool work_without_system_calls(void)
{
	struct watch *watch = start("cycles", PERIOD, NULL);
	uint64_t count;
	bool done = !prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) && await_calls(watch, 10) &&
		    !tt_overflow_freeze(watch->overflow) &&
		    !tt_overflow_set_period(watch->overflow, PERIOD / 2) &&
		    !tt_overflow_count(watch->overflow, &count) &&
		    !tt_overflow_unfreeze(watch->overflow) && await_calls(watch, 10);
	return syscall(SYS_exit, !done); /* exit_group is forbidden too. */
}

TEST(callbacks_freezing_and_counting_need_no_system_call)
{
	assert_succeeds(spawn(work_without_system_calls));
}

TEST(a_branch_with_no_overflow_is_spurious)
{
	struct watch *watch = start("cycles", NEVER, NULL);
	TT_SPR_WRITE(TT_SPR_BESCR, 0);
	__asm__ volatile("bcl 20, 31, 1f; 1: mflr 3; addi 3, 3, 2f - 1b; mtspr %0, 3\n"
			 "mfspr 3, %1; mtctr 3; bctr; 2:"
			 :
			 : "n"(TT_SPR_EBBRR), "n"(TT_SPR_EBBHR)
			 : "r3", "lr", "ctr", "memory");
	assert_int_equal(stats_of(watch->overflow).spurious, 1);
	assert_int_equal(watch->calls, 0);
	assert_ok(tt_overflow_set_period(watch->overflow, PERIOD));
	assert_true(await_calls(watch, 3));
}

TEST(reg_access)
{
	uint64_t handler = TT_SPR_READ(TT_SPR_EBBHR);
	TT_SPR_WRITE(TT_SPR_EBBHR, 0x123456789abcdef0);
	TT_SPR_WRITE(TT_SPR_BESCR, TT_BESCR_PME);
	assert_int_equal(TT_SPR_READ(TT_SPR_EBBHR), 0x123456789abcdef0);
	assert_int_equal(TT_SPR_READ(TT_SPR_BESCR), TT_BESCR_PME);
	TT_SPR_WRITE(TT_SPR_BESCR, 0);
	TT_SPR_WRITE(TT_SPR_EBBHR, handler);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		EBB_TEST(reg_access),
		EBB_TEST(registers_and_the_red_zone_survive_a_callback_that_clobbers_them),
		EBB_TEST(errno_survives),
		EBB_TEST(a_backtrace_passes_through_the_entry),
		EBB_TEST(callbacks_freezing_and_counting_need_no_system_call),
		EBB_TEST(a_branch_with_no_overflow_is_spurious),
	};
	return RUN_EBB_TESTS(tests);
}

#endif
