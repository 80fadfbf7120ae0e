/* Asking the scheduler to run this thread soon after it wakes. */
#pragma once

/* Takes what this user may have. Kernels before 6.12 heed only the part about timers. */
void tt_schedule_promptly(void);
