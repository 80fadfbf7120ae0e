/* What a signal handler learns of the code that it interrupted. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

static inline uintptr_t tt_arch_interrupted_address(const ucontext_t *context)
{
#if defined(__x86_64__)
	return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
	return context->uc_mcontext.pc;
#elif defined(__powerpc64__)
	return context->uc_mcontext.gp_regs[32]; /* NIP */
#else
	(void)context;
	return 0;
#endif
}
