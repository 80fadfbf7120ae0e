/* Ctrl-C and its like between runs. While a command runs, the library takes the signals. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* The last such signal, or 0. */
extern volatile sig_atomic_t interruption;

/* If set, the handler calls it too. */
extern void (*upon_interruption)(void);

void catch_interruptions(bool has_command);
