#include "commands/top/outline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool outline_reserve(struct outline *outline, size_t count)
{
	outline->entries = calloc(count + 1, sizeof(*outline->entries));
	outline->rows = calloc(count + 1, sizeof(*outline->rows));
	return outline->entries && outline->rows;
}

static uint64_t hash_on(uint64_t hash, const char *text)
{
	for (size_t left = strlen(text) + 1; left;) {
		uint64_t word = 0;
		size_t step = MIN(left, sizeof(word));
		memcpy(&word, text, step);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15U + 1;
		hash ^= hash >> 29;
		text += step;
		left -= step;
	}
	return hash;
}

void outline_add(struct outline *outline, struct entry entry)
{
	if (!entry.end) {
		entry.end = outline->count + 1;
		entry.parent = NO_ENTRY;
	}
	uint64_t above = entry.depth ? outline->entries[entry.parent].path : 0;
	entry.path = hash_on(hash_on(above, entry.name), entry.module_path ?: entry.module ?: "");
	outline->entries[outline->count++] = entry;
}

static void list_rows(struct outline *outline)
{
	outline->row_count = 0;
	for (uint32_t i = 0; i < outline->count;
	     i = outline->entries[i].open ? i + 1 : outline->entries[i].end)
		outline->rows[outline->row_count++] = i;
}

static int compare_paths(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left;
	uint64_t b = *(const uint64_t *)right;
	return (a > b) - (a < b);
}

static void reopen(struct outline *outline)
{
	uint64_t *paths = outline->open_paths;
	size_t count = outline->open_path_count;
	bool *present = count ? calloc(count, sizeof(*present)) : NULL;
	if (!present)
		return;
	qsort(paths, count, sizeof(*paths), compare_paths);
	for (struct entry *entry = outline->entries; entry < outline->entries + outline->count;
	     entry++) {
		uint64_t *found =
			bsearch(&entry->path, paths, count, sizeof(*paths), compare_paths);
		if (found)
			entry->open = present[found - paths] = true;
	}
	outline->open_path_count = 0;
	for (size_t i = 0, next; i < count; i = next) {
		bool here = false;
		for (next = i; next < count && paths[next] == paths[i]; next++)
			here |= present[next];
		if (!here)
			paths[outline->open_path_count++] = paths[i];
	}
	free(present);
}

void outline_settle(struct outline *outline)
{
	reopen(outline);
	list_rows(outline);
	size_t height_on_screen = outline->cursor - MIN(outline->first_shown, outline->cursor);
	outline->cursor = MIN(outline->cursor, MAX(outline->row_count, 1) - 1);
	for (size_t row = 0; outline->followed && row < outline->row_count; row++)
		if (outline->entries[outline->rows[row]].path == outline->followed &&
		    outline_current(outline)->path != outline->followed)
			outline->cursor = row;
	outline->first_shown = outline->cursor - MIN(height_on_screen, outline->cursor);
}

void outline_empty(struct outline *outline)
{
	size_t total = outline->open_path_count;
	for (uint32_t i = 0; i < outline->count; i++)
		total += outline->entries[i].open;
	uint64_t *paths = reallocarray(outline->open_paths, total + 1, sizeof(*paths));
	if (paths)
		outline->open_paths = paths;
	for (uint32_t i = 0; paths && i < outline->count; i++)
		if (outline->entries[i].open)
			paths[outline->open_path_count++] = outline->entries[i].path;
	free(outline->entries);
	free(outline->rows);
	outline->entries = NULL;
	outline->rows = NULL;
	outline->row_count = outline->count = 0;
}

void outline_free(struct outline *outline)
{
	free(outline->entries);
	free(outline->rows);
	free(outline->open_paths);
	*outline = (struct outline){0};
}

struct entry *outline_current(const struct outline *outline)
{
	return outline->row_count ? &outline->entries[outline->rows[outline->cursor]] : NULL;
}

bool outline_has_children(const struct outline *outline, const struct entry *entry)
{
	return outline->entries + entry->end > entry + 1;
}

void outline_move(struct outline *outline, ptrdiff_t rows)
{
	if (!outline->row_count)
		return;
	ptrdiff_t row = MAX((ptrdiff_t)outline->cursor + rows, 0);
	outline->cursor = MIN((size_t)row, outline->row_count - 1);
	outline->followed = outline->cursor ? outline_current(outline)->path : 0;
}

void outline_reveal(struct outline *outline, uint32_t index)
{
	struct entry *entries = outline->entries;
	for (uint32_t above = entries[index].parent; above != NO_ENTRY;
	     above = entries[above].parent)
		entries[above].open = true;
	list_rows(outline);
	for (outline->cursor = 0; outline->rows[outline->cursor] != index;)
		outline->cursor++;
	outline->followed = entries[index].path;
}

void outline_set_open(struct outline *outline, bool open, bool deeply)
{
	struct entry *current = outline_current(outline);
	if (!current)
		return;
	struct entry *end = deeply ? outline->entries + current->end : current + 1;
	for (struct entry *entry = current; entry < end; entry++)
		entry->open = open && outline_has_children(outline, entry);
	list_rows(outline);
	outline->followed = current->path;
}

bool outline_find(struct outline *outline, const char *text, bool backwards, uint32_t skip)
{
	size_t count = outline->row_count ? outline->count : 0;
	for (size_t step = skip; count && step < count + skip; step++) {
		size_t index =
			(outline->rows[outline->cursor] + (backwards ? count - step : step)) %
			count;
		if (strcasestr(outline->entries[index].name, text)) {
			outline_reveal(outline, (uint32_t)index);
			return true;
		}
	}
	return false;
}

void outline_scroll(struct outline *outline, size_t height)
{
	size_t cursor = outline->cursor;
	size_t first = outline->first_shown;
	/* After a leap, what surrounds the cursor is of interest. */
	if (cursor + 1 < first || cursor > first + height)
		first = cursor - MIN(cursor, height / 2);
	else if (cursor < first)
		first = cursor;
	else if (height && cursor == first + height)
		first++;
	outline->first_shown = MIN(first, outline->row_count - MIN(height, outline->row_count));
}
