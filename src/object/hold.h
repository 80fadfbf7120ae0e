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

/* For an image that nothing can change, or NULL. */
static inline struct tt_hold tt_hold_of(struct tt_elf *elf)
{
	return (struct tt_hold){elf, .lease = -1};
}

/* Maps the regular file at `source`, which the program knew as `path`. False if it is no ELF. */
bool tt_hold_open(struct tt_hold *hold, struct tt_path source, const char *path);
/* Whether its path now leads to another file, or to one that has been written since. */
bool tt_hold_is_outdated(const struct tt_hold *hold);
/* For an image that will be needed. `budget` is how many more bytes may be copied. */
void tt_hold_secure(struct tt_hold *hold, size_t *budget);
/* Due a few times a second for each secured image. */
void tt_hold_check(struct tt_hold *hold);
void tt_hold_close(struct tt_hold *hold);

/* Whether a descriptor may be held for long: a quarter of the limit is left for other work. */
bool tt_can_spare_descriptor(void);
