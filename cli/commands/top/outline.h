/* Rows that may nest, with a cursor. What is open and where the cursor is outlast the rows. */
#pragma once

#include <ticktally/annotate.h>

#define NO_ENTRY UINT32_MAX

struct entry {
	const char *name;
	const char *module;	 /* NULL for what is no function. */
	const char *module_path; /* Tells modules of one name apart. */
	union {
		const struct tt_listing_line *line; /* In a listing; NULL for a file's name. */
		uint32_t tid;
		uint32_t cycle;
	};
	uint64_t self, total;
	uint64_t path;		     /* A hash of the names from its root down. */
	uint32_t depth, parent, end; /* As in struct tt_tree_node. */
	bool open;
};

struct outline {
	struct entry *entries; /* In depth-first order. */
	uint32_t count;
	uint32_t *rows; /* The entries whose ancestors are all open. */
	size_t row_count;
	size_t cursor, first_shown; /* Rows. */

	uint64_t followed;    /* The path that the user moved to; 0 to stay at the top. */
	uint64_t *open_paths; /* Of entries that were open, and are not here now. */
	size_t open_path_count;
};

/* Makes room in an empty outline, to be filled by outline_add and then settled. */
bool outline_reserve(struct outline *outline, size_t count);
/* An entry without an `end` is a root without children. */
void outline_add(struct outline *outline, struct entry entry);
void outline_settle(struct outline *outline);
/* Drops the entries, and remembers the user's place. */
void outline_empty(struct outline *outline);
void outline_free(struct outline *outline);

/* NULL when there are no rows. */
struct entry *outline_current(const struct outline *outline);
bool outline_has_children(const struct outline *outline, const struct entry *entry);
void outline_move(struct outline *outline, ptrdiff_t rows);
/* Puts the cursor on an entry, opening what hides it. */
void outline_reveal(struct outline *outline, uint32_t index);
/* Opens or closes the current entry, and with `deeply` all below it. */
void outline_set_open(struct outline *outline, bool open, bool deeply);
/* Goes to the next name that holds `text`, starting `skip` entries from the current one. */
bool outline_find(struct outline *outline, const char *text, bool backwards, uint32_t skip);
/* Brings the cursor within a window of `height` rows. */
void outline_scroll(struct outline *outline, size_t height);
