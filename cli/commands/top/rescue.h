/* Restoring the terminal from a handler, for the signals that end the process. */
#pragma once

#include <stdbool.h>

/* Notes the terminal's modes, and takes each such signal that nothing else handles or ignores. */
void rescue_install(void);
/* Adds a terminfo string to what is sent to restore the terminal. NULL adds nothing. */
void rescue_add(const char *sequence);
/* Says whether the terminal needs restoring from now on. */
void rescue_arm(bool needed);
