/* A unit's line table. */
#pragma once

#include "symbol/dwarf/unit.h"

/* The path of a file that the unit refers to by number, in the job's arena; NULL if unknown. */
const char *tt_unit_file(struct tt_unit *unit, uint64_t number);
/* Runs the line program once, and gives each hit its file and line. No rows are stored. */
void tt_find_lines(struct tt_unit *unit, struct tt_hits hits);
