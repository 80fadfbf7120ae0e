/* Using up a known amount of the thread's CPU time, however busy the machine is. */
#pragma once

#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

/* A function that keeps its own frame, name and address. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/* Makes the compiler believe that `value`, and the memory it points to, is used. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static inline int64_t thread_microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Macros, so that the time is spent in the function that uses them and not in an inlined call. */
#define REPEAT_FOR(milliseconds)                                                  \
	for (int64_t end_ = thread_microseconds() + (int64_t)(milliseconds)*1000; \
	     thread_microseconds() < end_;)

#define SPIN(rounds)                         \
	for (long i_ = (rounds); i_; i_--) { \
		KEEP(i_);                    \
	}

#define BURN(milliseconds)         \
	REPEAT_FOR(milliseconds) { \
		SPIN(500000)       \
	}

#define NUMBER(text) strtol(text, NULL, 10)

/* Ends the program, saying why, unless a call worked. */
#define MUST(condition)                            \
	do {                                       \
		if (!(condition))                  \
			err(70, "%s", #condition); \
	} while (0)
