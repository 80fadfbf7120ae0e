/* The entries of threads and processes in a profile. Only those that were sampled have one. */
#pragma once

#include "process/tasks.h"
#include "profile/profile.h"

/* Sets the thread's `entry`, which is TT_NONE. */
struct tt_error *tt_thread_enter(struct tt_profile *profile, struct tt_thread *thread);
/* After the thread has changed its name. */
struct tt_error *tt_thread_update_entry(struct tt_profile *profile, struct tt_thread *thread);
