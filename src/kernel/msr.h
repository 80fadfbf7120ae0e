/* The seam to the processor's model-specific registers. It holds no logic, and a test links its own
 * definitions of all of these in the place of msr.c. */
#pragma once

#include "arch/banks.h"

/* As tt_cpuid_read. */
bool tt_msr_cpuid(struct tt_cpuid *cpuid);
/* What stands before /sys and /proc in the paths that tell of topology, online CPUs and lockdown.
 */
const char *tt_msr_system_root(void);

/* A handle for one CPU's registers, or a negative errno. */
int tt_msr_open(int cpu);
/* These two return 0 or an errno, and are safe in a signal handler. */
int tt_msr_read(int handle, uint32_t address, uint64_t *value);
int tt_msr_write(int handle, uint32_t address, uint64_t value);
void tt_msr_close(int handle);
