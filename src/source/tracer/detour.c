#include "source/tracer/detour.h"

#if defined(__x86_64__)

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>

#include "base/cursor.h"
#include "base/shortage.h"

enum {
	CODE_SIZE = 96,
	RED_ZONE = 128,
	PAGE = 4096,
	AUXV_ROOM = 1024,
};

/* The words at the stack pointer, from which the code works. */
enum frame_word {
	MOVED,
	LATER_COUNT,
	LATER_PIECES,
	NUMBER,
	ARGUMENTS, /* From here on, what the program gets back. */
	FLAGS = ARGUMENTS + TT_CALL_ARGUMENTS,
	PC,
	SP,
	FRAME_WORDS
};

/* A system call spoils rcx, so the 64-bit code can return through it, which a shadow stack allows.
 * The 32-bit code has no register to spare, and finds its pc under the program's stack pointer. */
__asm__(".pushsection .rodata\n"
	"tt_detour_code_64:\n"
	"1:	syscall\n"
	"	test %rax, %rax; jle 3f\n"
	"	add %rax, (%rsp)\n"
	"	cmp %rax, %rdx; jne 3f\n"
	"2:	decq 8(%rsp); js 3f\n"
	"	mov 16(%rsp), %rdx; addq $16, 16(%rsp)\n"
	"	mov (%rdx), %rsi; mov 8(%rdx), %rdx\n"
	"	test %rdx, %rdx; jz 2b\n"
	"	mov 24(%rsp), %eax; jmp 1b\n"
	"3:	pop %rax; add $24, %rsp\n"
	"	pop %rdi; pop %rsi; pop %rdx; pop %r10; pop %r8; pop %r9; popfq\n"
	"	pop %rcx; pop %rsp; jmp *%rcx\n"
	".org tt_detour_code_64 + 96\n"
	".code32\n"
	"tt_detour_code_32:\n"
	"1:	int $0x80\n"
	"	test %eax, %eax; jle 3f\n"
	"	add %eax, (%esp)\n"
	"	cmp %eax, %edx; jne 3f\n"
	"2:	decl 4(%esp); js 3f\n"
	"	mov 8(%esp), %edx; addl $8, 8(%esp)\n"
	"	mov (%edx), %ecx; mov 4(%edx), %edx\n"
	"	test %edx, %edx; jz 2b\n"
	"	mov 12(%esp), %eax; jmp 1b\n"
	"3:	pop %eax; add $12, %esp\n"
	"	pop %ebx; pop %ecx; pop %edx; pop %esi; pop %edi; pop %ebp; popfl\n"
	"	mov 4(%esp), %esp; ret\n"
	".org tt_detour_code_32 + 96\n"
	".code64\n"
	".globl tt_detour_code_64, tt_detour_code_32\n"
	".hidden tt_detour_code_64, tt_detour_code_32\n"
	".popsection");
extern const uint8_t tt_detour_code_64[CODE_SIZE], tt_detour_code_32[CODE_SIZE];

/* Unlike other ways, this one may write to code. `size` is a multiple of 8. */
static bool poke(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
	struct tt_cursor words = tt_cursor_over(bytes, size);
	for (; tt_cursor_left(&words); address += sizeof(uint64_t))
		if (ptrace(PTRACE_POKEDATA, tid, address, tt_cursor_u64(&words)) < 0)
			return false;
	return true;
}

static uint64_t vdso_of(pid_t tid, size_t word_size)
{
	char path[32];
	uint8_t bytes[AUXV_ROOM];
	(void)snprintf(path, sizeof(path), "/proc/%d/auxv", tid);
	TT_AUTO_CLOSE int fd = TT_NOTING_SHORTAGE(open(path, O_RDONLY | O_CLOEXEC));
	ssize_t size = fd < 0 ? 0 : read(fd, bytes, sizeof(bytes));
	struct tt_cursor entries = tt_cursor_over(bytes, (size_t)TT_MAX(size, 0));
	for (uint64_t key; (key = tt_cursor_sized(&entries, word_size));) {
		uint64_t value = tt_cursor_sized(&entries, word_size);
		if (key == AT_SYSINFO_EHDR)
			return value;
	}
	return 0;
}

/* The vDSO ends with its section headers and then padding, neither of which a program runs. */
static uint64_t find_room(pid_t tid, size_t word_size)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	uint64_t vdso = vdso_of(tid, word_size);
	if (tt_tracee_read(tid, vdso, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return 0;
	uint64_t start = word_size == 8 ? header.wide.e_shoff : header.narrow.e_shoff;
	uint64_t size = word_size == 8 ? header.wide.e_shnum * sizeof(Elf64_Shdr)
				       : header.narrow.e_shnum * sizeof(Elf32_Shdr);
	return size < CODE_SIZE ? 0 : vdso + (start + size + PAGE - 1) / PAGE * PAGE - CODE_SIZE;
}

/* The process gets a copy of that page for itself. Returns the code's address, or 0. */
static uint64_t install_code(pid_t tid, size_t word_size)
{
	const uint8_t *code = word_size == 8 ? tt_detour_code_64 : tt_detour_code_32;
	uint64_t room = find_room(tid, word_size);
	uint8_t present[CODE_SIZE];
	if (!room || tt_tracee_read(tid, room, present, CODE_SIZE) != CODE_SIZE)
		return 0;
	return memcmp(present, code, CODE_SIZE) == 0 || poke(tid, room, code, CODE_SIZE) ? room : 0;
}

static bool write_frame(pid_t tid, uint64_t address, const struct tt_registers *registers,
			const struct tt_detour *detour)
{
	size_t word_size = registers->word_size;
	uint64_t frame[FRAME_WORDS] = {[MOVED] = (uint64_t)detour->call.result,
				       [LATER_COUNT] = detour->later_count,
				       [LATER_PIECES] = detour->later_pieces,
				       [NUMBER] = (uint64_t)detour->call.number,
				       [FLAGS] = registers->all.eflags,
				       [PC] = registers->pc,
				       [SP] = registers->sp};
	tt_registers_arguments(registers, frame + ARGUMENTS);
	if (word_size == 8)
		return poke(tid, address, frame, sizeof(frame));
	frame[SP] -= word_size;
	uint32_t narrow[FRAME_WORDS + 1] = {0};
	for (size_t i = 0; i < FRAME_WORDS; i++)
		narrow[i] = (uint32_t)frame[i];
	uint32_t under_sp[] = {0, narrow[PC]};
	return poke(tid, address, narrow, sizeof(narrow)) &&
	       poke(tid, registers->sp - sizeof(under_sp), under_sp, sizeof(under_sp));
}

bool tt_detour_take(pid_t tid, const struct tt_registers *registers, const struct tt_detour *detour,
		    struct tt_detour_site *site)
{
	if (!site->code)
		site->code = install_code(tid, registers->word_size);
	/* Two frames take turns, so the thread depends on nothing that is half written: all changes
	 * at once, with its registers. */
	uint64_t frame =
		registers->sp - RED_ZONE - (1 + site->turns++ % 2) * sizeof(uint64_t) * FRAME_WORDS;
	return site->code && write_frame(tid, frame, registers, detour) &&
	       tt_registers_divert(tid, registers, site->code, frame, &detour->call);
}

#else

bool tt_detour_take(pid_t tid, const struct tt_registers *registers, const struct tt_detour *detour,
		    struct tt_detour_site *site)
{
	(void)tid, (void)registers, (void)detour, (void)site;
	return false;
}

#endif
