/* A time namespace shifts a task's clocks, and not that of the kernel's records. */
#pragma once

#include <stdint.h>

/* The nanoseconds, modulo 2^64, that a task's namespace adds to CLOCK_MONOTONIC, or `fallback`.
 * A `tid` of 0 is this process. */
uint64_t tt_time_namespace_offset(uint32_t tid, uint64_t fallback);
