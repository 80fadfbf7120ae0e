/* Which call fails. The environment says:
 *
 *   FAULT_LOG   A file for lines that tell what happened.
 *   FAULT_PLAN  "ERRNO NTH LASTING ADDRESS...": the NTH call whose stack starts with these return
 *               addresses fails. If LASTING is 1, so does every later one that can give ERRNO.
 *
 * Without a plan nothing fails, and the log lists the calls. */
#pragma once

#include <stdint.h>

enum {
	/* These two are not errnos. */
	KERNEL_MEMORY = 62, /* ENOMEM, though the process is within its own limit. */
	SHORT_COUNT = 63,   /* Only a part of the bytes is moved. */
};

#define CAN(number) (UINT64_C(1) << (number))

/* For a wrapper that returns to `caller`, and can fail in the ways in `possible`. Returns the way
 * in which it must, which is also put in errno, or 0. */
int planned_failure(const char *call, uint64_t possible, void *caller);

void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
