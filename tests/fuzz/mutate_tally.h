/* Changing a .tally file behind its checksums and compression, so that what comes of it is still a
 * file that the command opens. */
#pragma once

#include "base/util.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

/* Returns the new size, or 0 to leave this turn to a change of the plain bytes. */
size_t mutate_tally(uint8_t *bytes, size_t size, size_t room, unsigned seed);
