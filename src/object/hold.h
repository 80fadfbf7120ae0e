/* Keeps a mapped binary as it was. A mapping outlives the file's deletion or a rename over it by
 * itself; what needs care is a file that is rewritten in place, as `cp` does. */
#pragma once

#include "object/elf.h"

struct tt_hold {
	struct tt_elf *elf;
	uint64_t inode; /* Of the file that backs the image; 0 once nothing can change it. */
	uint64_t device;
	int lease;    /* Makes a writer wait until we have a copy; -1 if there is none. */
	bool spoiled; /* It changed all the same. The image now reads as zeros. */
};

/* Maps the regular file at `source`, which the program knew as `path`. False if it is no ELF. */
bool tt_hold_open(struct tt_hold *hold, struct tt_path source, const char *path);
/* Rebuilds what the loader mapped of a file that has gone, from a process whose code at
 * `address` is the file's `offset`. It lacks the symbol table and the debug information. */
bool tt_hold_from_memory(struct tt_hold *hold, const char *path, uint32_t tid, uint64_t address,
			 uint64_t offset);
/* Copies a process's vDSO, for one of another word size than ours. `elf` is NULL on failure. */
void tt_hold_vdso_of(struct tt_hold *hold, uint32_t tid, uint64_t address, size_t size);
/* Whether its path now leads to another file, or to one that has been written since. */
bool tt_hold_is_outdated(const struct tt_hold *hold);
/* For an image that will be needed. `budget` is how many more bytes may be copied. */
void tt_hold_secure(struct tt_hold *hold, size_t *budget);
/* Due a few times a second for each secured image. */
void tt_hold_check(struct tt_hold *hold);
void tt_hold_close(struct tt_hold *hold);

/* Whether a descriptor may be held for long: a quarter of the limit is left for other work. */
bool tt_can_spare_descriptor(void);
