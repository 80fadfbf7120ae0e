/* Errors and warnings on stderr: the cause, then the remedy. Any bytes may be quoted in them. */
#pragma once

#include <stdbool.h>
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

/* Returns `allocated`, which something that is printed needs. If it is NULL the printing may go on
 * without it, but the command fails at its end. */
void *for_output(void *allocated);
bool output_is_incomplete(void);
