/* Reading a hardware counter, and the clock of perf events, without a system call. */
#pragma once

#include "base/util.h"

#if defined(__x86_64__)

#define TT_ARCH_READS_COUNTERS true

/* `index` is that of the event's mapped page, which counts from 1. */
static inline uint64_t tt_arch_counter(uint32_t index)
{
	uint32_t low, high;
	__asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index - 1) : "memory");
	return (uint64_t)high << 32 | low;
}

static inline uint64_t tt_arch_cycles(void)
{
	uint32_t low, high;
	__asm__ volatile("rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return (uint64_t)high << 32 | low;
}

#elif defined(__aarch64__)

#define TT_ARCH_READS_COUNTERS true
/* An event has to ask for user access in its config1, and this sysctl has to allow it. */
#define TT_ARCH_ACCESS_CONFIG1 2
#define TT_ARCH_ACCESS_SYSCTL "/proc/sys/kernel/perf_user_access"

#define TT_ARCH_REGISTER(name)                                                 \
	({                                                                     \
		uint64_t value_;                                               \
		__asm__ volatile("mrs %0, " name : "=r"(value_) : : "memory"); \
		value_;                                                        \
	})

/* The register's number is part of the instruction. */
// clang-format off
#define TT_ARCH_CASE(n) case (n) + 1: return TT_ARCH_REGISTER("pmevcntr" #n "_el0");
#define TT_ARCH_CASES(a, b, c, d, e) \
	TT_ARCH_CASE(a) TT_ARCH_CASE(b) TT_ARCH_CASE(c) TT_ARCH_CASE(d) TT_ARCH_CASE(e)

static inline uint64_t tt_arch_counter(uint32_t index)
{
	switch (index) {
	TT_ARCH_CASES(0, 1, 2, 3, 4) TT_ARCH_CASES(5, 6, 7, 8, 9)
	TT_ARCH_CASES(10, 11, 12, 13, 14) TT_ARCH_CASES(15, 16, 17, 18, 19)
	TT_ARCH_CASES(20, 21, 22, 23, 24) TT_ARCH_CASES(25, 26, 27, 28, 29)
	TT_ARCH_CASE(30)
	case 32: return TT_ARCH_REGISTER("pmccntr_el0");
	default: return TT_ARCH_REGISTER("s3_3_c9_c4_0"); /* pmicntr_el0, for instructions */
	}
}
// clang-format on

static inline uint64_t tt_arch_cycles(void)
{
	return TT_ARCH_REGISTER("cntvct_el0");
}

#else

#define TT_ARCH_READS_COUNTERS false

static inline uint64_t tt_arch_counter(uint32_t index)
{
	(void)index;
	__builtin_trap();
}

static inline uint64_t tt_arch_cycles(void)
{
	__builtin_trap();
}

#endif
