#include "unit.h"

#include "own_libc.h"
#include "row_text.h"
#include "unwind/cfi.h"
#include "unwind/machine/tables.h"
#include "unwind/machine/x86_decode.h"

#define CODE_ADDRESS 0x10000
/* The callee-saved registers and the return address. */
#define X86_COLUMNS 0x1f048
#define ARM64_COLUMNS 0x17ff80000

struct example {
	const char *before_pc, *from_pc, *row;
};

/* Valid until the next call. */
static struct tt_span code_of(const char *before_pc, const char *from_pc, uint64_t *pc)
{
	static uint8_t bytes[256];
	size_t length = parse_hex(before_pc, bytes);
	*pc = CODE_ADDRESS + length;
	length += parse_hex(from_pc, bytes + length);
	return (struct tt_span){tt_cursor_over(bytes, length), CODE_ADDRESS};
}

static void assert_row(const struct tt_machine *machine, uint64_t columns, struct example example)
{
	uint64_t pc;
	struct tt_span code = code_of(example.before_pc, example.from_pc, &pc);
	struct tt_unwind_row row;
	enum tt_code_verdict verdict = machine->row_from_code(&code, pc, &row);
	const char *text = verdict == TT_CODE_UNCLEAR ? "unclear" : "never returns";
	if (verdict == TT_CODE_ROW)
		text = row_text(&row, columns);
	if (strcmp(text, example.row) != 0)
		fail_msg("%s gives %s, not %s", example.from_pc, text, example.row);
}

TEST(x86_code_gives_its_row)
{
	static const struct example examples[] = {
		/* A leaf: mulx %rsi,%rax,%rcx; vpaddq %zmm1,%zmm2,%zmm3; mov $1,%ah; ret */
		{"", "c4e2fbf6 ce62f1ed 48d4d9b4 01c3", "cfa=r7+8 r16=[cfa-8]"},
		/* An epilogue: add $24,%rsp; pop %rbx; pop %r12; ret */
		{"", "4883c418 5b415cc3", "cfa=r7+48 r3=[cfa-24] r12=[cfa-16] r16=[cfa-8]"},
		/* Half a prologue: push %rbp; (pc) push %rbx; xor %ebx,%ebx; pop %rbx; pop
		 * %rbp; ret */
		{"55", "5331db5b 5dc3", "cfa=r7+16 r6=[cfa-16] r16=[cfa-8]"},
		/* A frame pointer: sub %rax,%rsp; call *%rdx; mov -8(%rbp),%rbx; leave; ret */
		{"", "4829c4ff d2488b5d f8c9c3", "cfa=r6+16 r3=[cfa-24] r6=[cfa-16] r16=[cfa-8]"},
		/* A slot not yet written: push %rbx; mov -8(%rbp),%rbx; leave; ret */
		{"", "53488b5d f8c9c3", "cfa=r6+16 r3=lost r6=[cfa-16] r16=[cfa-8]"},
		/* A clobbered register: xor %r13d,%r13d; ret */
		{"", "4531edc3", "cfa=r7+8 r13=lost r16=[cfa-8]"},
		/* Before realignment: mov %rsp,%rax; and $-32,%rsp; push %rax; pop %rsp; ret */
		{"", "4889e048 83e4e050 5cc3", "cfa=r7+8 r16=[cfa-8]"},
		/* After it: mov 40(%rsp),%rsi; mov -8(%rsi),%rbx; lea (%rsi),%rsp; ret */
		{"", "488b7424 28488b5e f8488d26 c3", "cfa=[r7+40]+8 r3=[cfa-16] r16=[cfa-8]"},
		/* A stack probe: lea -0x4000(%rsp),%r11; 1: sub $0x1000,%rsp; cmp %r11,%rsp;
		 * jne 1b; add $0x4000,%rsp; ret */
		{"", "4c8d9c24 00c0ffff 4881ec00 1000004c 39dc75f4 4881c400 400000c3",
		 "cfa=r7+8 r16=[cfa-8]"},
		/* A loop that moves rsp: 1: push %rax; dec %ecx; jne 1b; add $8,%rsp; ret */
		{"", "50ffc975 fb4883c4 08c3", "unclear"},
		/* Entered halfway: 1: push %rax; (pc) dec %ecx; jne 1b; add $8,%rsp; ret */
		{"50", "ffc975fb 4883c408 c3", "unclear"},
		/* The arm without a call: je 1f; call *%rax; 1: pop %rbx; ret */
		{"", "7402ffd0 5bc3", "cfa=r7+16 r3=[cfa-16] r16=[cfa-8]"},
		/* Into the next function: call *%rax; nop; push %rbx; call *%rdx; pop %rbx;
		 * ret */
		{"", "ffd09053 ffd25bc3", "unclear"},
		/* From a return address: call *%rax; (pc) nop; xor %eax,%eax; ret */
		{"ffd0", "9031c0c3", "unclear"},
		/* A local routine: call 1f; ret; 1: ret */
		{"", "e8010000 00c3c3", "cfa=r7+8 r16=[cfa-8]"},
		/* A tail call: pop %rbx; jmp *%rax */
		{"", "5bffe0", "cfa=r7+16 r3=[cfa-16] r16=[cfa-8]"},
		/* A switch: jmp *(%rdx,%rax,8) */
		{"", "ff24c2", "unclear"},
		/* A stub: endbr64; jmp *0(%rip) */
		{"", "f30f1efa ff250000 0000", "cfa=r7+8 r16=[cfa-8]"},
		/* Lazy binding: push $1; (pc) push 0(%rip); jmp *0(%rip) */
		{"6a01", "ff350000 0000ff25 00000000", "cfa=r7+16 r16=[cfa-8]"},
		/* A return that pops: leave; ret $16 */
		{"", "c9c21000", "cfa=r6+32 r6=[cfa-32] r16=[cfa-24]"},
		/* Or moves its address: leave; pop %rcx; lea (%rsp,%rax,8),%rsp; push %rcx;
		 * ret */
		{"", "c959488d 24c451c3", "cfa=r6+16 r6=[cfa-16] r16=[cfa-8]"},
		/* A computed jump: push %rax; ret */
		{"", "50c3", "unclear"},
		/* A first function: call *%rax; (pc) hlt */
		{"ffd0", "f4", "never returns"},
		/* An endless loop: 1: jmp 1b */
		{"", "ebfe", "unclear"},
		/* A trap: call *%rax; ud2 */
		{"", "ffd00f0b", "unclear"},
	};
	for (size_t i = 0; i < TT_COUNT(examples); i++)
		assert_row(&tt_machine_x86_64, X86_COLUMNS, examples[i]);
}

TEST(arm64_code_gives_its_row)
{
	static const struct example examples[] = {
		/* A leaf: add x0,x0,1; ret */
		{"", "00040091 c0035fd6", "cfa=r31+0"},
		/* A prologue: paciasp; stp x29,x30,[sp,-32]!; mov x29,sp; blr x1; ldp
		 * x29,x30,[sp],32; retaa */
		{"", "3f2303d5 fd7bbea9 fd030091 20003fd6 fd7bc2a8 ff0b5fd6", "cfa=r31+0"},
		/* A body: blr x1; (pc) ldr x19,[sp,16]; ldp x29,x30,[sp],32; ret */
		{"20003fd6", "f30b40f9 fd7bc2a8 c0035fd6",
		 "cfa=r31+32 r19=[cfa-16] r29=[cfa-32] r30=[cfa-24]"},
		/* alloca: sub sp,sp,x0; mov sp,x29; ldp x29,x30,[sp],16; ret */
		{"", "ff6320cb bf030091 fd7bc1a8 c0035fd6", "cfa=r29+16 r29=[cfa-16] r30=[cfa-8]"},
		/* A tail call: ldr x30,[sp],16; b 1f; 1: str x30,[sp,-32]!; ldr x30,[sp],32;
		 * ret */
		{"", "fe0741f8 01000014 fe0f1ef8 fe0742f8 c0035fd6", "cfa=r31+16 r30=[cfa-16]"},
		/* Into the next function: blr x1; stp x29,x30,[sp,-16]!; ldp x29,x30,[sp],16;
		 * ret */
		{"", "20003fd6 fd7bbfa9 fd7bc1a8 c0035fd6", "unclear"},
		/* A stub: ldr x17,[x16]; br x17 */
		{"", "110240f9 20021fd6", "cfa=r31+0"},
		/* The PLT's header: stp x16,x30,[sp,-16]!; adrp x16; ldr x17; add x16; br x17 */
		{"", "f07bbfa9 10000090 110240f9 10020091 20021fd6", "cfa=r31+0"},
		{"f07bbfa9 10000090", "110240f9 10020091 20021fd6", "cfa=r31+16"},
		/* A switch: cbz x0,1f; br x1; 1: brk 0 */
		{"", "400000b4 20001fd6 000020d4", "unclear"},
	};
	for (size_t i = 0; i < TT_COUNT(examples); i++)
		assert_row(&tt_machine_arm64, ARM64_COLUMNS, examples[i]);
}

TEST(sigreturn_gives_the_interrupted_registers)
{
	const char *row = "signal cfa=[r7+160]+0 r0=[r7+144] r6=[r7+120] r16=[r7+168]";
	assert_row(&tt_machine_x86_64, 0x10041, (struct example){"", "48c7c00f000000 0f05", row});
	assert_row(&tt_machine_x86_64, 0x10041, (struct example){"48c7c00f000000", "0f05", row});
	row = "signal cfa=[r31+560]+0 r0=[r31+312] r30=[r31+552] r32=[r31+568]";
	assert_row(&tt_machine_arm64, 0x140000001, (struct example){"", "681180d2 010000d4", row});
	assert_row(&tt_machine_arm64, 0x140000001, (struct example){"681180d2", "010000d4", row});
}

TEST(x86_instructions_have_their_lengths)
{
	static const char *const instructions[] = {
		"48b8 0102030405060708",      /* movabs */
		"66b8 0102",		      /* mov, 16 bits */
		"a1 0102030405060708",	      /* mov from an absolute address */
		"66 2e 0f1f84 00 00000000",   /* nopw */
		"48c78424 00010000 01000000", /* movq to the stack */
		"8b0425 00000000",	      /* mov with no base */
		"f605 00000000 01",	      /* testb */
		"f7d8",			      /* neg */
		"660f3a0fc1 08",	      /* palignr */
		"c5f877",		      /* vzeroupper */
		"c5f970c1 1b",		      /* vpshufd */
		"c4e3fd00c1 4e",	      /* vpermq */
		"62f37d4825442401 96",	      /* vpternlogd */
		"8fe878c2c1 07",	      /* vprotd */
		"8f00",			      /* pop */
	};
	for (size_t i = 0; i < TT_COUNT(instructions); i++) {
		uint8_t bytes[16] = {0};
		size_t length = parse_hex(instructions[i], bytes);
		struct tt_x86_instruction instruction;
		assert_true(tt_x86_decode(tt_cursor_over(bytes, sizeof(bytes)), &instruction));
		assert_int_equal(instruction.length, length);
		assert_false(tt_x86_decode(tt_cursor_over(bytes, length - 1), &instruction));
	}
}

TEST(calls_are_seen_from_behind)
{
	static const struct {
		const char *code;
		uint16_t machine;
		enum tt_call_kind kind;
		int target;
	} cases[] = {
		{"e8 00010000", EM_X86_64, TT_CALL_DIRECT, 0x105},
		{"e8 f0ffffff", EM_386, TT_CALL_DIRECT, -11},
		{"41 ffd4", EM_X86_64, TT_CALL_INDIRECT},
		{"ff15 00010000", EM_X86_64, TT_CALL_INDIRECT},
		{"ff9424 00010000", EM_X86_64, TT_CALL_INDIRECT},
		{"ff14c5 00010000", EM_X86_64, TT_CALL_INDIRECT},
		{"4889e8 41ff5508", EM_X86_64, TT_CALL_INDIRECT}, /* 0xe8 is five bytes back. */
		{"ffe0", EM_X86_64, TT_CALL_NONE},
		{"ff50", EM_X86_64, TT_CALL_NONE},
		{"", EM_X86_64, TT_CALL_NONE},
		{"ffffff97", EM_AARCH64, TT_CALL_DIRECT, -4},
		{"20003fd6", EM_AARCH64, TT_CALL_INDIRECT},
		{"20001fd6", EM_AARCH64, TT_CALL_NONE},
	};
	for (size_t i = 0; i < TT_COUNT(cases); i++) {
		uint64_t pc, target = CODE_ADDRESS;
		struct tt_span code = code_of(cases[i].code, "", &pc);
		assert_int_equal(tt_machine_find(cases[i].machine)->call_before(&code, pc, &target),
				 cases[i].kind);
		assert_int_equal(target, CODE_ADDRESS + cases[i].target);
	}
}

static bool is_stub(const struct tt_machine *machine, const char *hex)
{
	uint64_t pc;
	struct tt_span code = code_of("", hex, &pc);
	return machine->is_stub(&code, pc);
}

TEST(stubs_are_recognised)
{
	assert_true(is_stub(&tt_machine_x86_64, "ff25 00010000"));
	assert_true(is_stub(&tt_machine_x86_64, "f30f1efa f2ff25 00010000"));
	assert_true(is_stub(&tt_machine_x86_64, "f30f1efa 41bb01000000 ff25 00010000"));
	assert_false(is_stub(&tt_machine_x86_64, "f30f1efa 55 4889e5 ff25 00010000"));
	assert_false(is_stub(&tt_machine_x86_64, "ff25 00"));
	assert_true(is_stub(&tt_machine_i386, "ffa3 0c000000"));
	assert_true(is_stub(&tt_machine_arm64, "5f2403d5 10000090 110640f9"));
	assert_false(is_stub(&tt_machine_arm64, "00000090 000440f9"));
}

TEST(each_sampled_register_has_one_column)
{
	const struct tt_machine *machines[] = {&tt_machine_x86_64, &tt_machine_i386,
					       &tt_machine_arm64};
	for (size_t i = 0; i < TT_COUNT(machines); i++) {
		const struct tt_machine *machine = machines[i];
		uint64_t left = machine->perf_mask;
		for (unsigned reg = 0; reg < TT_REGISTER_COUNT; reg++) {
			assert_int_equal(machine->perf_bit[reg] >= 0, reg <= machine->pc);
			if (machine->perf_bit[reg] < 0)
				continue;
			assert_true(left >> machine->perf_bit[reg] & 1);
			left ^= UINT64_C(1) << machine->perf_bit[reg];
		}
		assert_true(!left || machine->word_size == 4);
	}
	assert_null(tt_machine_find(EM_NONE));
}

struct score {
	size_t asked, answered, wrong;
};

static bool contradicts(const struct tt_unwind_row *row, const struct tt_unwind_row *truth)
{
	if (row->cfa.kind != TT_PLACE_IS_REGISTER || truth->cfa.kind != TT_PLACE_IS_REGISTER ||
	    row->cfa.reg != truth->cfa.reg)
		return false;
	for (size_t column = 0; column < TT_REGISTER_COUNT; column++)
		if (row->registers[column].kind == TT_PLACE_AT_OFFSET &&
		    truth->registers[column].kind == TT_PLACE_AT_OFFSET &&
		    row->registers[column].offset != truth->registers[column].offset)
			return true;
	return row->cfa.offset != truth->cfa.offset;
}

static void score_function(const struct tt_machine *machine, const struct tt_span *code,
			   struct tt_cfi *cfi, uint64_t pc, uint64_t end, struct score *score)
{
	struct tt_x86_instruction instruction = {.length = 4};
	for (unsigned count = 0; pc < end; pc += instruction.length) {
		if (machine == &tt_machine_x86_64)
			assert_true(tt_x86_decode(tt_code_at(code, pc), &instruction));
		bool is_padding = instruction.opcode == 0x11f || instruction.opcode == 0x90 ||
				  tt_code_matches(code, pc, "\x1f\x20\x03\xd5", 4);
		struct tt_unwind_row row, truth;
		if (is_padding || count++ % 8 || !tt_cfi_row(cfi, pc, &truth) || truth.signal_frame)
			continue;
		score->asked++;
		if (machine->row_from_code(code, pc, &row) != TT_CODE_ROW)
			continue;
		score->answered++;
		score->wrong += contradicts(&row, &truth);
	}
}

/* Not none wrong: the tables of some of glibc's assembly are. */
TEST(rows_from_code_agree_with_the_tables_of_libc)
{
	TT_CLEANUP(tt_elf_closep) struct tt_elf *libc = open_own_libc();
	const struct tt_machine *machine = tt_machine_find(libc->machine);
	if (!machine || !machine->row_from_code) {
		print_message("this architecture's code is not read\n");
		skip();
		return;
	}
	TT_CLEANUP(tt_cfi_closep) struct tt_cfi *cfi = tt_cfi_open(libc);
	struct tt_span text = tt_elf_section(libc, ".text");
	struct tt_span code = tt_elf_loaded(libc, text.address);
	struct score score = {0};
	for (uint64_t pc = text.address, start, end; tt_code_holds(&text, pc); pc = end) {
		struct tt_unwind_row first;
		/* A signal frame's entry starts a byte early, within an instruction. */
		if (tt_cfi_extent(cfi, pc, &start, &end) && tt_cfi_row(cfi, pc, &first) &&
		    !first.signal_frame)
			score_function(machine, &code, cfi, pc, end, &score);
	}
	print_message("%zu asked, %zu answered, %zu wrong\n", score.asked, score.answered,
		      score.wrong);
	assert_true(score.asked > 10000);
	assert_true(score.answered > score.asked / 10 * 9);
	assert_true(score.wrong < score.asked / 1000);
}

/* Windows of real code, damaged and on the heap, so that the sanitizer sees any read beyond. */
TEST(damaged_code_gives_sound_rows_or_none)
{
	TT_CLEANUP(tt_elf_closep) struct tt_elf *libc = open_own_libc();
	struct tt_span text = tt_elf_section(libc, ".text");
	uint64_t seed = 1;
	size_t rows = 0;
	for (unsigned round = 0; round < 30000; round++) {
		size_t size = 1 + next_random(&seed) % 512;
		TT_AUTO_FREE uint8_t *bytes = malloc(size);
		memcpy(bytes,
		       text.bytes.at + next_random(&seed) % (tt_cursor_left(&text.bytes) - size),
		       size);
		for (size_t i = 0; i < size >> round % 8; i++)
			bytes[next_random(&seed) % size] = (uint8_t)next_random(&seed);
		const struct tt_machine *machine =
			round % 3 ? &tt_machine_x86_64 : &tt_machine_arm64;
		struct tt_span code = {tt_cursor_over(bytes, size), round % 5 ? 0 : -(uint64_t)256};
		uint64_t pc = code.address + next_random(&seed) % (size + 16) - 8;
		machine->is_stub(&code, pc);
		struct tt_unwind_row row;
		if (machine->row_from_code(&code, pc, &row) != TT_CODE_ROW)
			continue;
		rows++;
		assert_true(row.cfa.kind == TT_PLACE_IS_REGISTER ||
			    row.cfa.kind == TT_PLACE_IS_EXPRESSION);
		assert_true(row.cfa.reg < TT_REGISTER_COUNT);
		assert_int_not_equal(row.registers[row.return_column].kind, TT_PLACE_UNDEFINED);
	}
	assert_true(rows > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_code_gives_its_row),
		cmocka_unit_test(arm64_code_gives_its_row),
		cmocka_unit_test(sigreturn_gives_the_interrupted_registers),
		cmocka_unit_test(x86_instructions_have_their_lengths),
		cmocka_unit_test(calls_are_seen_from_behind),
		cmocka_unit_test(stubs_are_recognised),
		cmocka_unit_test(each_sampled_register_has_one_column),
		cmocka_unit_test(rows_from_code_agree_with_the_tables_of_libc),
		cmocka_unit_test(damaged_code_gives_sound_rows_or_none),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
