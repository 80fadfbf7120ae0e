/* The names in a directory of /sys or /proc. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

typedef TT_VECTOR(char *) tt_names;

/* Appends the names that do not start with a dot, with unit_2 before unit_10. A directory that
 * cannot be read has none, unless memory or descriptors have run out. */
struct tt_error *tt_directory_list(tt_names *names, const char *path_format, ...) TT_PRINTF(2);
/* The name that is `wanted`, or else differs from it only in letter case; NULL if none does. */
const char *tt_names_find(const tt_names *names, const char *wanted);
void tt_names_free(tt_names *names);

typedef TT_VECTOR(pid_t) tt_pids;

/* Appends the threads of a process, if it still exists. */
struct tt_error *tt_process_threads(pid_t pid, tt_pids *threads);
struct tt_error *tt_all_processes(tt_pids *pids);

#define TT_AUTO_NAMES TT_CLEANUP(tt_names_free) tt_names
