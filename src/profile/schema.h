/* Which fields of which tables a .tally file holds. Writing, reading and mending all follow it. */
#pragma once

#include "profile/chunk.h"
#include "profile/profile.h"

enum tt_coding {
	TT_CODING_PLAIN,
	TT_CODING_DELTA,  /* From the item before. */
	TT_CODING_RISING, /* See tt_rising_code. */
	TT_CODING_PARENT, /* 0 for the item before, else one more than the index. */
	TT_CODING_TEXT,
	TT_CODING_BUILD_ID,
};

/* What a field that is a tt_string becomes when its string is lost. */
enum tt_string_role {
	TT_NO_STRING,
	TT_STRING_OPTIONAL, /* Empty. */
	TT_STRING_NAME,	    /* "[unknown]". */
};

struct tt_column {
	size_t offset, size;
	enum tt_coding coding;
	enum tt_string_role string_role;
};

enum tt_table_life {
	TT_TABLE_GROWS,	  /* Its items never change. */
	TT_TABLE_CHANGES, /* An item is written again when it has changed. */
	TT_TABLE_SINGLE,  /* The same, for one structure that is in no vector. */
	TT_TABLE_NAMES,	  /* Written once, at the end. */
};

struct tt_table {
	enum tt_chunk_kind kind;
	enum tt_table_life life;
	size_t offset; /* In struct tt_profile. */
	size_t item_size;
	size_t built_in;	 /* Items that every profile starts with, and no file holds. */
	const void *placeholder; /* Stands for an item whose chunk was lost. */
	const struct tt_column *columns;
	size_t column_count;
};

#define TT_TABLE_COUNT 18
/* Each table comes after those that it refers to. */
extern const struct tt_table tt_tables[TT_TABLE_COUNT];

/* NULL for a kind of chunk that holds no table that we know. */
const struct tt_table *tt_table_of_kind(uint32_t kind);

struct tt_items {
	uint8_t *bytes;
	size_t count;
};

struct tt_items tt_table_items(const struct tt_table *table, struct tt_profile *profile);
/* Lengthens a table to `end` items: placeholders up to `first`, and zeros from there. */
TT_MUST_CHECK bool tt_table_extend(const struct tt_table *table, struct tt_profile *profile,
				   size_t first, size_t end);
/* The count of a table's items that have left memory; NULL for a table that keeps them all. */
uint32_t *tt_table_dropped(const struct tt_table *table, struct tt_profile *profile);
/* Leaves only the built-in items of a table that has such a count, and adds to it. */
void tt_table_drop(const struct tt_table *table, struct tt_profile *profile);
