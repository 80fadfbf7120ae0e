/* Small macros, and releasing resources at the end of a scope. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define TT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TT_MAX(a, b) ((a) > (b) ? (a) : (b))
/* For qsort: negative, zero or positive, without overflow. */
#define TT_ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define TT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TT_MUST_CHECK __attribute__((warn_unused_result))
#define TT_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define TT_KIB ((size_t)1 << 10)
#define TT_MIB ((size_t)1 << 20)
#define TT_CACHE_LINE ((size_t)64)
#define TT_MICROSECOND UINT64_C(1000)
#define TT_MILLISECOND UINT64_C(1000000)
#define TT_SECOND UINT64_C(1000000000)

#define TT_CLEANUP(function) __attribute__((cleanup(function)))
#define TT_AUTO_FREE TT_CLEANUP(tt_freep)
#define TT_AUTO_CLOSE TT_CLEANUP(tt_closep)

/* Defines NAMEp, for TT_CLEANUP(NAMEp), from a destructor NAME that accepts NULL. */
#define TT_DEFINE_CLEANUP(type, name)              \
	static inline void name##p(type **pointer) \
	{                                          \
		name(*pointer);                    \
	}

/* Moves a pointer out of its variable, which disarms the variable's cleanup. */
#define TT_TAKE(pointer)                        \
	({                                      \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL;               \
		taken_;                         \
	})

/* The builtin is a library call on baseline x86-64. */
static inline size_t tt_count_bits(uint64_t bits)
{
	bits -= bits >> 1 & 0x5555555555555555;
	bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static inline int tt_take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

static inline void tt_freep(void *pointer)
{
	free(*(void **)pointer);
}

static inline void tt_closep(int *fd)
{
	if (*fd >= 0)
		close(tt_take_fd(fd));
}
