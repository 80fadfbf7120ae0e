/* A loop whose number of instructions is known. */
#pragma once

#include <stdint.h>

enum {
	INSTRUCTIONS_PER_TURN = 2
};

__attribute__((noinline)) static void known_loop(uint64_t turns)
{
#if defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__powerpc64__)
	__asm__ volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(turns) : : "cc", "xer");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}
