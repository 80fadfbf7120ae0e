/* Split DWARF: the binary keeps a skeleton of each unit, and the rest is in a .dwo or .dwp file. */
#pragma once

#include "symbol/dwarf/unit.h"

/* NULL, and a trouble for the module, unless a unit with the skeleton's ID is found. */
struct tt_unit *tt_split_unit(struct tt_unit *skeleton, const char *binary_path);
