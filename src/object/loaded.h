/* ELF images that are copied out of a process's memory. Each is NULL on failure. */
#pragma once

#include "object/elf.h"

/* What the loader mapped of a file that has gone, from a thread whose code at `address` is the
 * file's `offset`. It lacks the symbol table and the debug information. */
struct tt_elf *tt_loaded_file(const char *path, uint32_t tid, uint64_t address, uint64_t offset);
/* For a process of another word size than ours. */
struct tt_elf *tt_loaded_vdso(uint32_t tid, uint64_t address, size_t size);
