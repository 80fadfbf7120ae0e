#include "source/blocked.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/shortage.h"
#include "kernel/files.h"
#include "kernel/memory.h"

/* On each of these, perf puts the stack pointer before the pc. */
#if defined(__x86_64__)
#define FIRST_ARGUMENT (UINT64_C(1) << PERF_REG_X86_DI)
#define KNOWN_REGISTERS (UINT64_C(1) << PERF_REG_X86_SP | UINT64_C(1) << PERF_REG_X86_IP)
#elif defined(__aarch64__)
#define KNOWN_REGISTERS (UINT64_C(1) << PERF_REG_ARM64_SP | UINT64_C(1) << PERF_REG_ARM64_PC)
#else
#define KNOWN_REGISTERS 0
#endif
/* vfork keeps its return address there. */
#ifndef FIRST_ARGUMENT
#define FIRST_ARGUMENT 0
#endif

/* The line is "running", or a system call's number, its arguments if any, the sp and the pc. */
static void parse(const char *line, struct tt_blocked *blocked)
{
	char *at;
	blocked->system_call = strtoll(line, &at, 10);
	blocked->registers[0] = strtoull(at, NULL, 16);
	blocked->pc = blocked->sp = 0;
	while (at != line && *at == ' ') {
		line = at;
		blocked->sp = blocked->pc;
		blocked->pc = strtoull(line, &at, 16);
	}
}

/* Only a 32-bit program has its code and its stack in the first 4 GiB. */
static uint8_t word_size_of(const struct tt_blocked *blocked)
{
	if (!KNOWN_REGISTERS || !blocked->pc)
		return 0;
	return (blocked->pc | blocked->sp) > UINT32_MAX ? 8 : 4;
}

static void lay_out_registers(struct tt_blocked *blocked)
{
	blocked->word_size = word_size_of(blocked);
	uint64_t argument =
		blocked->word_size == 8 && blocked->system_call >= 0 ? FIRST_ARGUMENT : 0;
	blocked->register_mask = argument | KNOWN_REGISTERS;
	uint64_t *next = blocked->registers + (argument != 0);
	next[0] = blocked->sp;
	next[1] = blocked->pc;
}

static enum tt_look failure(void)
{
	if (errno == ENOENT || errno == ESRCH)
		return TT_LOOK_GONE;
	return errno == EACCES || errno == EPERM ? TT_LOOK_REFUSED : TT_LOOK_MISSED;
}

enum tt_look tt_blocked_glance(struct tt_blocked *blocked, uint32_t tid, size_t reach)
{
	char text[256];
	(void)snprintf(text, sizeof(text), "/proc/%u/task/%u/syscall", tid, tid);
	TT_AUTO_CLOSE int fd = TT_NOTING_SHORTAGE(open(text, O_RDONLY | O_CLOEXEC));
	if (fd < 0 || !tt_vector_reserve(&blocked->stack, reach))
		return failure();
	blocked->began = tt_now();
	ssize_t size = TT_NOTING_SHORTAGE(read(fd, text, sizeof(text) - 1));
	if (size < 0)
		return failure();
	text[size] = '\0';
	if (*text == 'r')
		return TT_LOOK_MISSED;
	parse(text, blocked);
	size = tt_memory_read(tid, blocked->sp, blocked->stack.items, reach);
	blocked->ended = tt_now();
	blocked->stack.count = (size_t)TT_MAX(size, 0);
	lay_out_registers(blocked);
	return TT_LOOK_TAKEN;
}

bool tt_blocked_has_memory(uint32_t tid)
{
	char sizes[160];
	return tt_file_text(sizes, sizeof(sizes), "/proc/%u/task/%u/statm", tid, tid) &&
	       *sizes != '0';
}

void tt_blocked_describe(const struct tt_blocked *blocked, struct tt_raw_sample *sample)
{
	sample->ip = blocked->pc;
	sample->kernel = !blocked->pc;
	sample->word_size = blocked->word_size;
	sample->register_mask = blocked->register_mask;
	sample->registers = tt_cursor_over(blocked->registers, sizeof(blocked->registers));
	sample->stack = tt_cursor_over(blocked->stack.items, blocked->stack.count);
}

void tt_blocked_free(struct tt_blocked *blocked)
{
	tt_vector_free(&blocked->stack);
}
