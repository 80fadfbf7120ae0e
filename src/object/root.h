/* Files as a process with another root, or in another mount namespace, sees them. */
#pragma once

#include "object/elf.h"

/* The thread's root, or -1 if that is ours or out of reach. */
int tt_root_open(uint32_t tid);
/* The ELF file at `path`, which no link can lead out of `root`; NULL if there is none. Its `path`
 * has no links. `handle` gets a descriptor that keeps the file after the root has gone. */
struct tt_elf *tt_root_open_elf(int root, const char *path, int *handle);
/* Opens a kept file as it is now. NULL if it is no longer ELF. */
struct tt_elf *tt_kept_file_open(const struct tt_kept_file *kept);
