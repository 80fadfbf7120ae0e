/* What the kernel has accounted to a command and its descendants since its exec. */
#pragma once

#include "count/tasks.h"
#include "count/witness.h"
#include "kernel/child.h"

struct tt_ledger {
	const struct tt_child *child;
	bool totals_only;
	bool adopts; /* Orphans become children of this process, so that their totals are kept. */
	int was_subreaper;
	struct tt_family family;
	struct tt_tally orphans; /* Those that have been reaped. */
	uint64_t user_time, system_time, peak_memory;
	struct tt_tally total;
	bool settled;
	struct tt_error *failure; /* Why the settled total is not whole. */
	struct tt_witness witness;
	bool missed_children; /* The accounts lack some, so their switches are too few. */
};

/* Before the fork. tt_ledger_close is due whether or not it fails. */
struct tt_error *tt_ledger_adopt_orphans(struct tt_ledger *ledger);
void tt_ledger_reap_orphans(struct tt_ledger *ledger);
/* Brings `total` up to date while the command runs. */
struct tt_error *tt_ledger_update(struct tt_ledger *ledger, unsigned wanted);
/* Fixes the totals, once the command has been reaped. */
void tt_ledger_settle(struct tt_ledger *ledger);
void tt_ledger_close(struct tt_ledger *ledger);
