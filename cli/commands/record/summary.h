/* The few lines that end a recording: what was hot, how good it is, and what to run next. */
#pragma once

#include <stdio.h>
#include <ticktally/profile.h>

void summary_print(FILE *stream, const struct tt_profile *profile, const char *path);
