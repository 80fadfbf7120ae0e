/* The file that -o names. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>
#include <ticktally/error.h>

/* Whether the first `length` bytes end with a dot and `suffix`, in any letter case. */
bool has_suffix(const char *path, size_t length, const char *suffix);
/* Returns COMMAND_FAILED. */
int fail_to_write(const char *path, int number);
/* Prints why when it returns NULL. */
FILE *output_open(const char *path, mode_t mode);
/* Returns 0. After `error` or a failed write: removes the file, says why, and COMMAND_FAILED. */
int output_close(FILE *stream, const char *path, struct tt_error *error);
