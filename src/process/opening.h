/* Getting hold of the very file that a running process has mapped, which may be gone or lie under
 * another root. Where that fails, the binary's `hold.elf` stays NULL. */
#pragma once

#include "process/binaries.h"

void tt_binary_open_file(struct tt_binaries *binaries, struct tt_binary *binary,
			 const struct tt_record *record, const uint32_t *ancestors);
void tt_binary_open_vdso(struct tt_binary *binary, const struct tt_record *record);
/* Nothing protects a file before it is used, so it may have held another program meanwhile. */
void tt_binary_reopen(struct tt_binary *binary, const struct tt_raw_mapping *mapping);
/* The last resort, for a thread that has its file's `offset` at `address`. */
void tt_binary_read_from_memory(struct tt_binary *binary, uint32_t tid, uint64_t address,
				uint64_t offset);
/* Keeps those that lie under the thread's root, if that is not ours. */
void tt_binary_keep_debug_files(const struct tt_binary *binary, uint32_t tid);

static inline bool tt_is_32_bit_vdso(const struct tt_raw_mapping *mapping)
{
	return mapping->start <= UINT32_MAX;
}
