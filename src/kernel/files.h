/* The small files of /proc and /sys. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* Reads as much as fits, without the final newline. False, with errno, when it cannot; see
 * base/shortage.h before taking that to mean that there is no such file. */
bool tt_file_text(char *text, size_t size, const char *path_format, ...) TT_PRINTF(3);
/* The number that a file holds, or `fallback`. */
int64_t tt_file_number(const char *path, int64_t fallback);
/* The value after "KEY:" on the first such line of a file such as /proc/PID/status. */
bool tt_file_field(const char *path, const char *key, char *value, size_t size);

typedef TT_VECTOR(int) tt_cpu_list;

/* Appends a list such as "0-3, 8". */
struct tt_error *tt_cpu_list_parse(const char *text, tt_cpu_list *cpus);
bool tt_cpu_list_has(const tt_cpu_list *cpus, int cpu);
struct tt_error *tt_cpu_list_online(tt_cpu_list *cpus);
/* The same, where `root` stands before /sys. */
struct tt_error *tt_cpu_list_online_under(const char *root, tt_cpu_list *cpus);
