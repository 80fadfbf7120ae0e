/* Names from a binary's symbol tables. */
#pragma once

#include "object/symbols.h"
#include "symbol/hits.h"

/* All the tables that describe one binary. Any may be empty. */
struct tt_symbol_tables {
	struct tt_symbol_table dynamic;
	struct tt_symbol_table full[3]; /* Its own, its debug file's and its MiniDebugInfo's. */
	bool as_in_perf;
};

/* Sets each hit's `symbol` and `nearest`. An ifunc symbol lies at its resolver, which has a better
 * name of its own, unless `want_ifuncs` says that the hits stand for what the resolvers select. */
void tt_sweep_symbols(const struct tt_symbol_tables *tables, struct tt_hits hits, bool want_ifuncs);
/* For hits that no sized symbol covers: takes the sizeless one before, if the hit is in the same
 * function by the unwind tables, or else notes the function's start in a nameless symbol. */
void tt_settle_uncovered(struct tt_module_names *names, struct tt_elf *binary,
			 const struct tt_symbol_tables *tables);
