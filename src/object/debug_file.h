/* Finding the separate file that holds a binary's debug information. */
#pragma once

#include "object/elf.h"

/* By build ID, then by debuglink; never a file of another build. NULL when there is none.
 * The caller closes it. */
struct tt_elf *tt_debug_file_open(struct tt_elf *binary);
