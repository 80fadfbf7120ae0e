#include "profile/copy.h"

#include "profile/samples.h"
#include "profile/schema.h"

static bool copy_table(const struct tt_table *table, struct tt_profile *from, struct tt_profile *to)
{
	struct tt_items items = tt_table_items(table, from);
	if (table->life == TT_TABLE_SINGLE || !items.count)
		return true;
	if (!tt_table_extend(table, to, 0, items.count))
		return false;
	memcpy(tt_table_items(table, to).bytes, items.bytes, items.count * table->item_size);
	return true;
}

struct tt_profile *tt_profile_copy(struct tt_profile *profile)
{
	TT_CLEANUP(tt_profile_closep) struct tt_profile *copy = tt_profile_new();
	if (!copy)
		return NULL;
	copy->origin = profile->origin;
	memset(&copy->origin.command, 0, sizeof(copy->origin.command));
	copy->outcome = profile->outcome;
	copy->named = profile->named;
	for (size_t i = 0; i < TT_TABLE_COUNT; i++)
		if (!copy_table(&tt_tables[i], profile, copy))
			return NULL;
	tt_vector_each(text, &copy->strings)
		if (!(*text = tt_arena_text(&copy->text, *text, strlen(*text))))
			return NULL;
	tt_vector_each(block, &profile->blocks)
		if (!tt_sample_block_add(copy, block->entries, block->size, &block->totals))
			return NULL;
	return TT_TAKE(copy);
}
