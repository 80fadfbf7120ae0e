/* Clocks, in nanoseconds. */
#pragma once

#include <sys/time.h>
#include <time.h>

#include "base/util.h"

static inline uint64_t tt_clock_read(clockid_t clock)
{
	struct timespec time = {0};
	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * TT_SECOND + (uint64_t)time.tv_nsec;
}

/* The clock that samples are stamped with. */
static inline uint64_t tt_now(void)
{
	return tt_clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec tt_timespec(uint64_t nanoseconds)
{
	return (struct timespec){(time_t)(nanoseconds / TT_SECOND),
				 (long)(nanoseconds % TT_SECOND)};
}

static inline uint64_t tt_timeval_nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * TT_SECOND + (uint64_t)time.tv_usec * TT_MICROSECOND;
}
