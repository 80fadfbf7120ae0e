/* Building errors. The library returns them; only the command prints. */
#pragma once

#include <ticktally/error.h>

#include "base/util.h"

/* Needs no memory itself. */
struct tt_error *tt_error_no_memory(void) __attribute__((returns_nonnull));

struct tt_error *tt_errorf(enum tt_error_kind kind, const char *format, ...) TT_PRINTF(2)
	__attribute__((returns_nonnull));

/* The cause is "TEXT: strerror(number)". Common numbers, such as ENOSPC, bring their remedy. */
struct tt_error *tt_error_system(int number, const char *format, ...) TT_PRINTF(2)
	__attribute__((returns_nonnull));

struct tt_error *tt_error_copy(const struct tt_error *error) __attribute__((returns_nonnull));

/* The errno behind it, which is ENOMEM for tt_error_no_memory; 0 if it has none, and for NULL. */
int tt_error_number(const struct tt_error *error);
/* Sets that errno, and returns `error`. */
struct tt_error *tt_error_numbered(int number, struct tt_error *error)
	__attribute__((returns_nonnull));

/* Sets or replaces the remedy, and returns `error`. */
struct tt_error *tt_error_remedied(struct tt_error *error, const char *format, ...) TT_PRINTF(2)
	__attribute__((returns_nonnull));

TT_DEFINE_CLEANUP(struct tt_error, tt_error_free)

/* Returns from the calling function if `call` gives an error. */
#define TT_TRY(call)                                \
	do {                                        \
		struct tt_error *failure_ = (call); \
		if (TT_UNLIKELY(failure_))          \
			return failure_;            \
	} while (0)

/* Returns from the calling function if `allocated` is false or NULL. */
#define TT_TRY_ALLOC(allocated)                      \
	do {                                         \
		if (TT_UNLIKELY(!(allocated)))       \
			return tt_error_no_memory(); \
	} while (0)

/* Reads a caller's options, which may be NULL and start with their own size_t size, into ours.
 * Fields that the caller lacks become zero; fields that we lack must be zero. */
struct tt_error *tt_opts_copy(void *ours, size_t our_size, const void *theirs);
