/* Inlined calls and source lines, from the units of DWARF that were hit and no others. */
#pragma once

#include "symbol/dwarf/file.h"

/* Sets each hit's `call`, `file` and `line` where they are known. It reorders the hits.
 * The routines' names point into `dwarf`'s files until they are spelled. */
void tt_sweep_dwarf(struct tt_dwarf *dwarf, const struct tt_elf *binary);
