/* Many small allocations that never move and are freed together. All zeros is an empty arena. */
#pragma once

#include "base/util.h"

struct tt_arena {
	struct tt_arena_block *blocks;
	char *next;
	size_t left;
};

/* Uninitialised and aligned to 8 bytes; NULL when memory runs out. */
void *tt_arena_alloc(struct tt_arena *arena, size_t size);
/* A copy with a final NUL added. */
char *tt_arena_text(struct tt_arena *arena, const char *text, size_t length);
void tt_arena_free(struct tt_arena *arena);
