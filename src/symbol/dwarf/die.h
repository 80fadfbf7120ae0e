/* Debugging information entries: the few attributes that naming needs, and skipping the rest. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "base/vector.h"

struct tt_unit;

enum tt_attribute {
	TT_AT_OTHER,
	TT_AT_SIBLING,
	TT_AT_NAME,
	TT_AT_LINKAGE_NAME,
	TT_AT_LOW_PC,
	TT_AT_HIGH_PC,
	TT_AT_RANGES,
	TT_AT_ABSTRACT_ORIGIN,
	TT_AT_SPECIFICATION,
	TT_AT_DECL_FILE,
	TT_AT_DECL_LINE,
	TT_AT_CALL_FILE,
	TT_AT_CALL_LINE,
	TT_AT_LANGUAGE,
	TT_AT_STMT_LIST,
	TT_AT_COMP_DIR,
	TT_AT_DWO_NAME,
	TT_AT_DWO_ID,
	TT_AT_ADDR_BASE,
	TT_AT_STR_OFFSETS_BASE,
	TT_AT_RNGLISTS_BASE,
	TT_AT_GNU_RANGES_BASE,
	TT_AT_COUNT
};

/* What the size of a form depends on. */
struct tt_encoding {
	uint16_t version;
	uint8_t address_size, offset_size;
};

struct tt_value {
	union {
		uint64_t number;
		const char *text; /* For DW_FORM_string. */
	};
	uint32_t form;
};

struct tt_die {
	uint64_t offset;  /* From the start of its unit. */
	uint32_t tag;	  /* 0 ends a list of children. */
	uint32_t present; /* A bit for each attribute; the other values are not set. */
	bool has_children;
	struct tt_value values[TT_AT_COUNT];
};

/* A unit's abbreviations, decoded up to the last one that has been needed. */
struct tt_abbreviations {
	uint64_t next; /* The offset of the first one that has not. */
	bool ended;
	TT_VECTOR(struct tt_abbreviation) list;
	TT_VECTOR(struct tt_field) fields;
	struct tt_map index; /* Only for codes that are not their position plus one. */
};

struct tt_value tt_read_value(struct tt_cursor *cursor, const struct tt_encoding *encoding,
			      uint64_t form);
/* Reads the entry at the cursor. False at the unit's end and at damage. */
bool tt_die_read(struct tt_unit *unit, struct tt_cursor *cursor, struct tt_die *die);
/* The same, but faster: an entry with no children and no code may come without attributes. */
bool tt_die_skim(struct tt_unit *unit, struct tt_cursor *cursor, struct tt_die *die);
/* Moves past the entry's children, if it says where they end. */
bool tt_die_skip_children(const struct tt_unit *unit, struct tt_cursor *cursor,
			  const struct tt_die *die);

static inline bool tt_die_has(const struct tt_die *die, enum tt_attribute attribute)
{
	return die->present >> attribute & 1;
}

/* 0 if the attribute is absent. */
static inline uint64_t tt_die_number(const struct tt_die *die, enum tt_attribute attribute)
{
	return tt_die_has(die, attribute) ? die->values[attribute].number : 0;
}
