/* A binary together with the files that hold its symbols and debug information. */
#pragma once

#include "symbol/symtab.h"

struct tt_image {
	struct tt_elf *binary;		 /* Borrowed. */
	struct tt_elf *debug, *embedded; /* Either may be NULL. */
	struct tt_symbol_tables tables;
};

void tt_image_open(struct tt_image *image, const struct tt_module_names *names,
		   struct tt_elf *binary);
void tt_image_close(struct tt_image *image);
/* Gives each hit its symbol. There is at least one hit, and they are sorted. */
void tt_image_find_symbols(struct tt_image *image, struct tt_module_names *names);
/* After that, gives each its line and calls, and leaves them in any order. Code with no name is
 * called after `label`. */
void tt_image_find_calls(struct tt_image *image, struct tt_module_names *names, const char *label);
