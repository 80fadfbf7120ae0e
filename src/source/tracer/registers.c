#include "source/tracer/registers.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "base/shortage.h"
#include "kernel/memory.h"

size_t tt_tracee_read(pid_t tid, uint64_t address, void *buffer, size_t size)
{
	ssize_t count = tt_memory_read((uint32_t)tid, address, buffer, size);
	/* Some filters allow ptrace and refuse process_vm_readv. */
	if (count < 0 && errno != EFAULT && errno != ESRCH) {
		char path[32];
		(void)snprintf(path, sizeof(path), "/proc/%d/mem", tid);
		TT_AUTO_CLOSE int memory = TT_NOTING_SHORTAGE(open(path, O_RDONLY | O_CLOEXEC));
		count = memory < 0 ? -1 : pread(memory, buffer, size, (off_t)address);
	}
	return count < 0 ? 0 : (size_t)count;
}

static size_t select_from(const uint64_t *all, size_t count, uint64_t mask, uint64_t *values)
{
	size_t selected = 0;
	for (size_t bit = 0; bit < TT_SAMPLED_REGISTERS; bit++)
		if (mask >> bit & 1)
			values[selected++] = bit < count ? all[bit] : 0;
	return selected;
}

#if defined(__x86_64__)

enum {
	CODE_SEGMENT_32 = 0x23,
	CALL_SIZE = 2
};

bool tt_registers_read(pid_t tid, struct tt_registers *registers)
{
	/* Unlike a register set, this has one layout for both word sizes. */
	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers->all) < 0)
		return false;
	registers->pc = registers->all.rip;
	registers->sp = registers->all.rsp;
	registers->thread_pointer = registers->all.fs_base;
	registers->word_size = registers->all.cs == CODE_SEGMENT_32 ? 4 : 8;
	return true;
}

size_t tt_registers_select(const struct tt_registers *registers, uint64_t mask,
			   uint64_t values[TT_SAMPLED_REGISTERS])
{
	const struct user_regs_struct *r = &registers->all;
	const uint64_t all[] = {r->rax, r->rbx,	   r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp,
				r->rip, r->eflags, r->cs,  r->ss,  r->ds,  r->es,  r->fs,  r->gs,
				r->r8,	r->r9,	   r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
	return select_from(all, TT_COUNT(all), mask, values);
}

static unsigned long long *argument(struct tt_registers *registers, size_t index)
{
	struct user_regs_struct *r = &registers->all;
	unsigned long long *wide[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};
	unsigned long long *narrow[] = {&r->rbx, &r->rcx, &r->rdx, &r->rsi, &r->rdi, &r->rbp};
	return registers->word_size == 8 ? wide[index] : narrow[index];
}

void tt_registers_arguments(const struct tt_registers *registers,
			    uint64_t arguments[TT_CALL_ARGUMENTS])
{
	struct tt_registers copy = *registers;
	for (size_t i = 0; i < TT_CALL_ARGUMENTS; i++)
		arguments[i] =
			*argument(&copy, i) & (copy.word_size == 8 ? UINT64_MAX : UINT32_MAX);
}

bool tt_registers_call(pid_t tid, const struct tt_registers *registers, struct tt_system_call *call)
{
	bool wide = registers->word_size == 8;
	call->number = (int32_t)registers->all.orig_rax;
	/* The number outlasts the call when a signal's handler is about to start. */
	char code[CALL_SIZE];
	if (call->number < 0 ||
	    tt_tracee_read(tid, registers->pc - CALL_SIZE, code, CALL_SIZE) != CALL_SIZE ||
	    memcmp(code, wide ? "\x0f\x05" : "\xcd\x80", CALL_SIZE) != 0)
		return false;
	call->result = wide ? (int64_t)registers->all.rax : (int32_t)registers->all.rax;
	tt_registers_arguments(registers, call->arguments);
	return true;
}

bool tt_registers_return(pid_t tid, const struct tt_registers *registers, int64_t result)
{
	struct user_regs_struct changed = registers->all;
	changed.rax = (uint64_t)result;
	return ptrace(PTRACE_SETREGS, tid, NULL, &changed) == 0;
}

bool tt_registers_divert(pid_t tid, const struct tt_registers *registers, uint64_t pc, uint64_t sp,
			 const struct tt_system_call *call)
{
	struct tt_registers changed = *registers;
	changed.all.rip = pc;
	changed.all.rsp = sp;
	for (size_t i = 0; i < TT_CALL_ARGUMENTS; i++)
		*argument(&changed, i) = call->arguments[i];
	return tt_registers_return(tid, &changed, call->number);
}

#else

static bool read_set(pid_t tid, uintptr_t set, void *values, size_t size)
{
	struct iovec room = {values, size};
	return ptrace(PTRACE_GETREGSET, tid, set, &room) == 0 && room.iov_len == size;
}

bool tt_registers_read(pid_t tid, struct tt_registers *registers)
{
	*registers = (struct tt_registers){.word_size = sizeof(void *)};
	if (!read_set(tid, NT_PRSTATUS, &registers->all, sizeof(registers->all)))
		return false;
#if defined(__aarch64__)
	registers->pc = registers->all.pc;
	registers->sp = registers->all.sp;
	read_set(tid, NT_ARM_TLS, &registers->thread_pointer, sizeof(registers->thread_pointer));
#endif
	return true;
}

size_t tt_registers_select(const struct tt_registers *registers, uint64_t mask,
			   uint64_t values[TT_SAMPLED_REGISTERS])
{
	uint64_t all[sizeof(registers->all) / sizeof(uint64_t)];
	memcpy(all, &registers->all, sizeof(all));
	return select_from(all, TT_COUNT(all), mask, values);
}

/* On arm64 the result has overwritten the first argument, and the kernel shows a tracer no copy
 * of it, so a call cannot be made again. */
bool tt_registers_call(pid_t tid, const struct tt_registers *registers, struct tt_system_call *call)
{
	(void)tid, (void)registers, (void)call;
	return false;
}

bool tt_registers_return(pid_t tid, const struct tt_registers *registers, int64_t result)
{
	(void)tid, (void)registers, (void)result;
	return false;
}

#endif
