#include "profile/profile.h"

#include "base/strings.h"

struct tt_profile *tt_profile_new(void)
{
	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = calloc(1, sizeof(*profile));
	if (!profile || tt_profile_string(profile, "") == TT_NONE)
		return NULL;
	struct tt_module unknown = {.path = tt_profile_string(profile, "[unknown]")};
	if (unknown.path == TT_NONE || !tt_vector_push(&profile->modules, unknown))
		return NULL;
	for (uint32_t root = 0; root < TT_ROOT_COUNT; root++)
		if (!tt_vector_push(&profile->stacks, (struct tt_stack){root, TT_NONE}))
			return NULL;
	return TT_TAKE(profile);
}

void tt_profile_close(struct tt_profile *profile)
{
	if (!profile)
		return;
	tt_vector_each(block, &profile->blocks)
		free(block->entries);
	void *tables[] = {
		profile->strings.items,	  profile->modules.items,     profile->frames.items,
		profile->stacks.items,	  profile->functions.items,   profile->locations.items,
		profile->processes.items, profile->threads.items,     profile->events.items,
		profile->keys.items,	  profile->warnings.items,    profile->origin.command.items,
		profile->blocks.items,	  profile->rate_changes.items};
	for (size_t i = 0; i < TT_COUNT(tables); i++)
		free(tables[i]);
	tt_vector_free(&profile->jit_loads);
	tt_vector_free(&profile->jit_lines);
	tt_arena_free(&profile->text);
	tt_map_free(&profile->string_index);
	tt_map_free(&profile->frame_index);
	tt_map_free(&profile->stack_index);
	tt_map_free(&profile->function_index);
	free(profile);
}

tt_string tt_profile_string(struct tt_profile *profile, const char *text)
{
	size_t length = strlen(text);
	/* Two texts with one hash take successive keys. */
	uint64_t key = tt_hash_bytes(text, length);
	for (tt_string old; (old = tt_map_get(&profile->string_index, key)) != TT_NONE; key++)
		if (strcmp(tt_profile_text(profile, old), text) == 0)
			return old;
	tt_string fresh = (tt_string)profile->strings.count;
	const char *copy = tt_arena_text(&profile->text, text, length);
	if (!copy || !tt_vector_push(&profile->strings, copy))
		return TT_NONE;
	return tt_map_intern(&profile->string_index, key, fresh);
}

uint32_t tt_profile_frame(struct tt_profile *profile, uint32_t module, uint64_t address)
{
	uint64_t key = address ^ (uint64_t)module << 44;
	for (uint32_t old; (old = tt_map_get(&profile->frame_index, key)) != TT_NONE; key++)
		if (profile->frames.items[old].module == module &&
		    profile->frames.items[old].address == address)
			return old;
	uint32_t fresh = (uint32_t)profile->frames.count;
	if (!tt_vector_push(&profile->frames, (struct tt_frame){address, module}))
		return TT_NONE;
	return tt_map_intern(&profile->frame_index, key, fresh);
}

uint32_t tt_profile_stack(struct tt_profile *profile, uint32_t parent, uint32_t frame)
{
	uint32_t fresh = (uint32_t)profile->stacks.count;
	if (!tt_vector_reserve(&profile->stacks, (size_t)fresh + 1))
		return TT_NONE;
	/* Most nodes directly follow their parent. Those are found without the index. */
	uint32_t stack = parent + 1;
	const struct tt_stack *next = &profile->stacks.items[stack];
	if (stack != fresh && (next->parent != parent || next->frame != frame))
		stack = tt_map_intern(&profile->stack_index, tt_pair(parent, frame), fresh);
	if (stack == fresh)
		profile->stacks.items[profile->stacks.count++] = (struct tt_stack){parent, frame};
	return stack;
}

uint32_t tt_profile_function(struct tt_profile *profile, const struct tt_function *function)
{
	uint32_t fresh = (uint32_t)profile->functions.count;
	if (!tt_vector_reserve(&profile->functions, (size_t)fresh + 1))
		return TT_NONE;
	uint32_t index = tt_map_intern(&profile->function_index,
				       tt_pair(function->module, function->name), fresh);
	if (index == fresh)
		profile->functions.items[profile->functions.count++] = *function;
	return index;
}

bool tt_profile_index_names(struct tt_profile *profile)
{
	for (uint32_t i = 0; i < profile->strings.count; i++) {
		const char *text = tt_profile_text(profile, i);
		uint64_t key = tt_hash_bytes(text, strlen(text));
		tt_string found;
		do {
			found = tt_map_intern(&profile->string_index, key++, i);
			if (found == TT_NONE)
				return false;
		} while (strcmp(tt_profile_text(profile, found), text) != 0);
	}
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		const struct tt_function *function = &profile->functions.items[i];
		uint64_t key = tt_pair(function->module, function->name);
		if (tt_map_intern(&profile->function_index, key, i) == TT_NONE)
			return false;
	}
	return true;
}

bool tt_profile_warn(struct tt_profile *profile, const char *format, ...)
{
	TT_AUTO_FREE char *text = TT_FORMAT_ARGUMENTS(format);
	tt_string warning = text ? tt_profile_string(profile, text) : TT_NONE;
	return warning != TT_NONE && tt_vector_push(&profile->warnings, warning);
}
