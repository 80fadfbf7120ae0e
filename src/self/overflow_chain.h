/* Sharing a signal with the program. */
#pragma once

#include <signal.h>

#include "base/error.h"

typedef void tt_signal_handler(int signal, siginfo_t *info, void *context);

/* Puts `handler` in front of the signal's action. It stays, as a signal may always be under way. */
struct tt_error *tt_chain_install(int signal, tt_signal_handler *handler);
/* From that handler: does what would have happened without it. */
void tt_chain_pass_on(int signal, siginfo_t *info, void *context);
