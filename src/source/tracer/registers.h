/* The registers of a thread that ptrace has stopped. */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#if !defined(__x86_64__) && !defined(__aarch64__)
#include <sys/procfs.h>
#endif

#include "base/util.h"

enum {
	TT_SAMPLED_REGISTERS = 64,
	TT_CALL_ARGUMENTS = 6
};

struct tt_registers {
#if defined(__x86_64__) || defined(__aarch64__)
	struct user_regs_struct all;
#else
	elf_gregset_t all;
#endif
	uint64_t pc, sp;
	uint64_t thread_pointer; /* 0 if unknown. */
	uint8_t word_size;
};

struct tt_system_call {
	int64_t number, result;
	uint64_t arguments[TT_CALL_ARGUMENTS];
};

bool tt_registers_read(pid_t tid, struct tt_registers *registers);
/* Those in `mask`, in the order of a perf sample. Returns how many. */
size_t tt_registers_select(const struct tt_registers *registers, uint64_t mask,
			   uint64_t values[TT_SAMPLED_REGISTERS]);
/* Whether the thread is on its way out of a system call, and if so which. */
bool tt_registers_call(pid_t tid, const struct tt_registers *registers,
		       struct tt_system_call *call);
/* Makes the call that `registers` are leaving return `result`. */
bool tt_registers_return(pid_t tid, const struct tt_registers *registers, int64_t result);
#if defined(__x86_64__)
void tt_registers_arguments(const struct tt_registers *registers,
			    uint64_t arguments[TT_CALL_ARGUMENTS]);
/* Makes the thread go on at `pc` and `sp`, with the registers for `call`. */
bool tt_registers_divert(pid_t tid, const struct tt_registers *registers, uint64_t pc, uint64_t sp,
			 const struct tt_system_call *call);
#endif
/* Where the process's memory can be read: how many bytes were, before an unmapped page. */
size_t tt_tracee_read(pid_t tid, uint64_t address, void *buffer, size_t size);
