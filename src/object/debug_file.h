/* Finding the separate file that holds a binary's debug information. */
#pragma once

#include "object/debuginfod.h"

/* By build ID, then by debuglink; never a file of another build. NULL when there is none.
 * The caller closes it. */
struct tt_elf *tt_debug_file_open(struct tt_elf *binary);
/* The same from a server. `session` may be NULL. */
struct tt_elf *tt_debug_file_fetch(struct tt_elf *binary, struct tt_debuginfod *session);
/* If a thread that maps `binary` has another root, keeps the debug files that lie under it, so
 * that they are found after it has gone. */
void tt_debug_file_keep(struct tt_elf *binary, uint32_t tid);
/* The same for an open directory, or -1, whose contents `author` chose. */
void tt_debug_file_keep_under(struct tt_elf *binary, int root, tt_author author);
/* The file into which dwz moved what several debug files had in common, or NULL. */
struct tt_elf *tt_debug_file_open_shared(struct tt_elf *debug, struct tt_debuginfod *session);
/* MiniDebugInfo: an image of symbols, compressed inside the binary. NULL when there is none. */
struct tt_elf *tt_debug_file_open_embedded(struct tt_elf *binary);
/* Whether the distribution installed it. */
bool tt_debug_file_is_packaged(const struct tt_elf *debug);
/* The file at a path that `author` chose, or NULL if it is not there or not ELF. */
struct tt_elf *tt_debug_file_at(tt_author author, const char *format, ...) TT_PRINTF(2);
