/* Asking the scheduler to run this thread soon after it wakes. */
#pragma once

/* Needs no privilege, and gains no larger share of the CPU. Children do not inherit it.
 * Kernels before 6.12 ignore it. */
void tt_schedule_promptly(void);
