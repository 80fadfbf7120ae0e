/* What the tests of overflow callbacks share. */
#pragma once

#include "unit.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <ticktally/overflow.h>

/* For threads, children and callbacks, where cmocka's assertions cannot jump back. */
#define require(condition)                                                      \
	do {                                                                    \
		if (!(condition)) {                                             \
			fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
			_exit(1);                                               \
		}                                                               \
	} while (0)

#define require_ok(call)                                                                    \
	do {                                                                                \
		struct tt_error *error_ = (call);                                           \
		if (error_) {                                                               \
			fprintf(stderr, "line %d: %s\n", __LINE__, tt_error_cause(error_)); \
			_exit(1);                                                           \
		}                                                                           \
	} while (0)

/* Causes that many page faults. Reads map the zero page, which makes them cheap. */
__attribute__((noinline, no_sanitize("address", "undefined"), unused)) static void
fault(size_t count)
{
	size_t page = (size_t)getpagesize(), size = count * page;
	char *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(pages != MAP_FAILED);
	madvise(pages, size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += page)
		(void)*(volatile char *)(pages + offset);
	munmap(pages, size);
}

static inline int wait_status(pid_t child)
{
	int status = -1;
	require(child > 0 && waitpid(child, &status, 0) == child);
	return status;
}

static inline struct tt_overflow_stats stats_of(struct tt_overflow *overflow)
{
	struct tt_overflow_stats stats;
	require_ok(tt_overflow_stats(overflow, &stats));
	return stats;
}

/* Whether this user may open any event. */
static inline bool perf_events_work(tt_overflow_fn *callback)
{
	struct tt_overflow *overflow = NULL;
	TT_CLEANUP(tt_error_freep)
	struct tt_error *error =
		tt_overflow_open("page-faults", 5, callback, NULL, NULL, &overflow);
	tt_overflow_close(overflow);
	if (!error || tt_error_kind(error) != TT_ERR_REFUSED)
		return true;
	printf("skipped: %s\n", tt_error_cause(error));
	return false;
}
