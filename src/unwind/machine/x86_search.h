/* Finds the row for x86-64 code without tables, by searching for a path to its return. */
#pragma once

#include "unwind/machine.h"

enum tt_code_verdict tt_x86_row_from_code(const struct tt_span *code, uint64_t pc,
					  struct tt_unwind_row *row);
