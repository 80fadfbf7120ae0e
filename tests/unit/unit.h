/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call)                                         \
	do {                                                    \
		struct tt_error *error_ = (call);               \
		if (error_)                                     \
			fail_msg("%s", tt_error_cause(error_)); \
	} while (0)

/* A seeded generator, so that property tests repeat. */
static inline uint64_t next_random(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (*seed ^ *seed >> 29) * 0xbf58476d1ce4e5b9 >> 16;
}
