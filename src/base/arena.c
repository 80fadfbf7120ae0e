#include "base/arena.h"

#include <errno.h>
#include <string.h>

#include "base/shortage.h"

#define BLOCK_SIZE (64 * TT_KIB)

struct tt_arena_block {
	struct tt_arena_block *previous;
	char bytes[];
};

void *tt_arena_alloc(struct tt_arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = (TT_MAX(size, 1) + 7) & ~(size_t)7;
	if (size > arena->left) {
		size_t capacity = TT_MAX(size, BLOCK_SIZE);
		struct tt_arena_block *block = malloc(sizeof(*block) + capacity);
		if (!block) {
			tt_shortage_note(ENOMEM);
			return NULL;
		}
		block->previous = arena->blocks;
		*arena = (struct tt_arena){block, block->bytes, capacity};
	}
	void *allocated = arena->next;
	arena->next += size;
	arena->left -= size;
	return allocated;
}

char *tt_arena_text(struct tt_arena *arena, const char *text, size_t length)
{
	char *copy = tt_arena_alloc(arena, length + 1);
	if (!copy)
		return NULL;
	memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}

void tt_arena_free(struct tt_arena *arena)
{
	while (arena->blocks) {
		struct tt_arena_block *block = arena->blocks;
		arena->blocks = block->previous;
		free(block);
	}
	*arena = (struct tt_arena){0};
}
