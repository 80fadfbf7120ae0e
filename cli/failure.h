/* Errors and warnings on stderr: the cause, then the remedy. Any bytes may be quoted in them. */
#pragma once

#include <ticktally/error.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* These three return COMMAND_FAILED. */
int fail(const char *format, ...) PRINTF_LIKE(1);
int fail_no_memory(void);
/* Prints the cause and the remedy, and frees the error. */
int fail_with(struct tt_error *error);

/* The remedy for the failure or warning just printed. Returns COMMAND_FAILED. */
int advise(const char *format, ...) PRINTF_LIKE(1);
void warn_user(const char *format, ...) PRINTF_LIKE(1);
