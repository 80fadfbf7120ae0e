/* Runs the DW_CFA_* instructions of an entry. Each call returns false if they are malformed. */
#pragma once

#include "unwind/cfi_entry.h"

/* Completes `cie->initial_row`. */
bool tt_cfi_run_initial(const struct tt_span *section, struct tt_cie *cie,
			struct tt_cursor instructions);
/* The row at an address that the FDE covers. */
bool tt_cfi_run(const struct tt_span *section, const struct tt_fde *fde, uint64_t address,
		struct tt_unwind_row *row);
