/* A unit of .debug_info, and the values that are relative to it. */
#pragma once

#include "symbol/dwarf/die.h"
#include "symbol/dwarf/file.h"

/* Where a unit's own part of each section starts. All zeros, except in a .dwp file. */
struct tt_contribution {
	uint64_t abbrev, str_offsets, rnglists;
};

struct tt_unit {
	struct tt_dwarf *dwarf;
	uint64_t offset;
	struct tt_cursor bytes;	   /* All of it, with its header. */
	struct tt_cursor children; /* What follows the root entry. */
	struct tt_encoding encoding;
	struct tt_abbreviations abbreviations;
	struct tt_die root;
	uint64_t dwo_id;
	uint64_t str_offsets_base, rnglists_base;
	/* The unit in the binary that has its addresses and lines: itself, unless it is split. */
	struct tt_unit *skeleton;

	struct tt_line_table *lines;
	/* Of functions.c. */
	TT_VECTOR(struct tt_routine *) routines;
	struct tt_map routine_index;
	TT_VECTOR(struct tt_scope) scopes;
	bool scopes_indexed;
};

/* An entry anywhere. */
struct tt_reference {
	struct tt_unit *unit; /* NULL if it leads nowhere. */
	uint64_t offset;
};

/* The unit that starts at `offset`, kept by its file. NULL if damaged. `part` may be NULL. */
struct tt_unit *tt_unit_open(struct tt_dwarf *dwarf, uint64_t offset,
			     const struct tt_contribution *part);
void tt_unit_free(struct tt_unit *unit);
/* Where the unit at `offset` ends; 0 if there is none. */
uint64_t tt_unit_end(struct tt_dwarf *dwarf, uint64_t offset);

/* NULL if the value is not a string, or is empty. */
const char *tt_unit_string(const struct tt_unit *unit, const struct tt_value *value);
const char *tt_die_string(const struct tt_unit *unit, const struct tt_die *die,
			  enum tt_attribute attribute);
struct tt_reference tt_die_reference(struct tt_unit *unit, const struct tt_die *die,
				     enum tt_attribute attribute);
/* The reference has a unit. */
bool tt_die_at(struct tt_reference reference, struct tt_die *die);
/* Entry `index` of a table at `base` whose entries have `size` bytes. */
uint64_t tt_dwarf_table_entry(struct tt_dwarf *dwarf, enum tt_dwarf_section section, uint64_t base,
			      uint64_t index, uint8_t size);
