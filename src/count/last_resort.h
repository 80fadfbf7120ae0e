/* Running one function before the process ends, by exit() or by a signal. */
#pragma once

#include <signal.h>

/* Keeps the function from running in any thread. Until the unlock, which takes the result, only
 * what is safe in a signal handler may be called. */
sigset_t tt_last_resort_lock(void);
void tt_last_resort_unlock(const sigset_t *mask);

/* These two need the lock. Signals that the program handles or ignores are left to it. */
void tt_last_resort_arm(void (*function)(void));
void tt_last_resort_disarm(void);
