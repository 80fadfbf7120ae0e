/* Names for the stubs through which a binary calls other libraries. */
#pragma once

#include "symbol/symtab.h"

/* Gives each hit in a stub the symbol "target@plt", and each at a slot its target's. */
void tt_name_plt_stubs(struct tt_module_names *names, struct tt_elf *binary,
		       const struct tt_symbol_tables *tables);
