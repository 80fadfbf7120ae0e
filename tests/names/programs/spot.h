/* SPOT leaves a symbol at an instruction whose inlined calls and line the source makes plain.
 * A comment with an @ gives its line a name that the tests can look up. */
#pragma once

#define SPOT(name) __asm__ volatile("spot_" #name "_%=: nop" ::: "memory")
#define INLINE inline __attribute__((always_inline))
#define OUTLINE __attribute__((noinline))
