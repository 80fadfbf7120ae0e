/* What people type out of habit from perf, and what to type here. */
#pragma once

#include <stdbool.h>

/* Gives advice if `word` is such an option of `command`, or for NULL such a command. */
bool advise_on_habit(const char *command, const char *word);
