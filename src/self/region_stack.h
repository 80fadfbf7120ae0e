/* The regions that a thread has open. All zeros is an empty stack. */
#pragma once

#include "self/region_names.h"

struct tt_region_frame {
	uint32_t name;
	uint32_t path_end; /* Valid in the first `spelt` frames. */
};

struct tt_region_stack {
	TT_VECTOR(struct tt_region_frame) frames;
	struct tt_region_names names;
	/* Guesses from a name's address to its number, which spare a literal the hashing. */
	uint32_t guesses[128];
	size_t spelt;
	char path[1024];
};

static inline const char *tt_region_text(const struct tt_region_stack *stack, uint32_t name)
{
	return stack->names.texts.items[name];
}

/* As tt_region_names_intern. */
static inline uint32_t tt_region_number(struct tt_region_stack *stack, const char *text)
{
	uint32_t *guess = &stack->guesses[tt_hash_u64((uintptr_t)text) % TT_COUNT(stack->guesses)];
	if (TT_UNLIKELY(*guess >= stack->names.texts.count || !text ||
			strcmp(tt_region_text(stack, *guess), text) != 0))
		*guess = tt_region_names_intern(&stack->names, text);
	return *guess;
}

/* How deep the innermost call of `name` lies, from 1; or 0 if none is open. */
static inline size_t tt_region_depth(const struct tt_region_stack *stack, uint32_t name)
{
	size_t depth = stack->frames.count;
	while (depth && stack->frames.items[depth - 1].name != name)
		depth--;
	return depth;
}

static inline void tt_region_pop(struct tt_region_stack *stack)
{
	stack->frames.count--;
	stack->spelt = TT_MIN(stack->spelt, stack->frames.count);
}

/* Brings `path` up to date, as far as it fits, and returns its length. */
static inline size_t tt_region_spell_path(struct tt_region_stack *stack)
{
	size_t end = stack->spelt ? stack->frames.items[stack->spelt - 1].path_end : 0;
	for (; stack->spelt < stack->frames.count; stack->spelt++) {
		struct tt_region_frame *frame = &stack->frames.items[stack->spelt];
		if (end && end < sizeof(stack->path))
			stack->path[end++] = '/';
		const char *text = tt_region_text(stack, frame->name);
		size_t length = strnlen(text, sizeof(stack->path) - end);
		memcpy(stack->path + end, text, length);
		end += length;
		frame->path_end = (uint32_t)end;
	}
	return end;
}
