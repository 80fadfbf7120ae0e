/* Asking the scheduler to run this thread soon after it wakes. */
#pragma once

/* Needs no privilege, and gains no larger share of the CPU. Kernels before 6.12 heed only
 * the part about timers. */
void tt_schedule_promptly(void);
