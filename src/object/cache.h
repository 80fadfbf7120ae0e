/* Files in the user's cache folder. Nothing depends on them, so no failure is reported. */
#pragma once

#include "base/cursor.h"

/* The whole file, mapped, or an empty cursor. */
struct tt_cursor tt_cache_map(const char *name);
void tt_cache_unmap(struct tt_cursor *whole);
/* Replaces the file at once with these parts, readable by its owner alone. */
void tt_cache_store(const char *name, const struct tt_cursor *parts, size_t count);
/* Removes the files whose names start so, if together they are larger than `limit`. */
void tt_cache_trim(const char *prefix, uint64_t limit);
