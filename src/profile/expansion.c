#include "profile/expansion.h"

#include <inttypes.h>

/* Leaves every table room for what mending and naming add. */
#define ITEM_LIMIT (UINT64_C(1) << 31)

/* What any file may have, and what each of its bytes adds to that. */
struct allowance {
	uint64_t base, factor;
};

static const struct allowance most_bytes = {128 * TT_MIB, 512};
static const struct allowance usual_bytes = {8 * TT_MIB, 16};
static const struct allowance most_lost_items = {1 << 20, 16};
static const struct allowance most_calls = {1 << 25, 512};

static uint64_t allowed(const struct tt_expansion *expansion, struct allowance allowance)
{
	return allowance.base + allowance.factor * expansion->file_size;
}

static struct tt_error *past_limit(const struct tt_expansion *expansion, uint64_t limit,
				   const char *what)
{
	return tt_error_remedied(
		tt_errorf(TT_ERR_LIMIT, "%s passes the limit of %" PRIu64 " %s", expansion->path,
			  limit, what),
		"copy or record it again; `ticktally record` keeps within the limit");
}

static struct tt_error *add_bytes(struct tt_expansion *expansion, uint64_t bytes)
{
	expansion->bytes += bytes;
	if (expansion->bytes > allowed(expansion, most_bytes))
		return past_limit(expansion, most_bytes.factor, "times its own size when unpacked");
	return NULL;
}

struct tt_error *tt_expansion_add_chunk(struct tt_expansion *expansion,
					const struct tt_chunk *chunk)
{
	if (chunk->size > TT_CHUNK_LIMIT)
		return past_limit(expansion, TT_CHUNK_LIMIT, "bytes in a chunk");
	return add_bytes(expansion, chunk->size);
}

struct tt_error *tt_expansion_check_run(const struct tt_expansion *expansion, struct tt_run run)
{
	if (run.count > TT_RUN_LIMIT)
		return past_limit(expansion, TT_RUN_LIMIT, "items in a chunk");
	if (run.first > ITEM_LIMIT - run.count)
		return past_limit(expansion, ITEM_LIMIT, "items in a table");
	return NULL;
}

/* Two tables may hold fields of the same items, as frames and their names do. */
static size_t *item_count(struct tt_expansion *expansion, const struct tt_table *table)
{
	size_t index = 0;
	while (tt_tables[index].offset != table->offset ||
	       (tt_tables[index].life == TT_TABLE_SINGLE) != (table->life == TT_TABLE_SINGLE))
		index++;
	return &expansion->item_counts[index];
}

struct tt_error *tt_expansion_add_items(struct tt_expansion *expansion,
					const struct tt_table *table, struct tt_run run)
{
	size_t *count = item_count(expansion, table);
	size_t before = TT_MAX(*count, table->built_in);
	*count = TT_MAX(before, run.first + run.count);
	TT_TRY(add_bytes(expansion, (*count - before) * table->item_size));
	expansion->lost_items += TT_MAX(run.first, before) - before;
	uint64_t limit = allowed(expansion, most_lost_items);
	return expansion->lost_items > limit ? past_limit(expansion, limit, "lost items") : NULL;
}

struct tt_error *tt_expansion_check_calls(const struct tt_expansion *expansion,
					  const struct tt_profile *profile)
{
	uint64_t limit = allowed(expansion, most_calls);
	uint64_t most_inlined = 0;
	tt_vector_each(frame, &profile->frames)
		most_inlined = TT_MAX(most_inlined, frame->location_count);
	/* This spares nearly every file a pass over its stacks. */
	if (most_inlined * profile->stacks.count <= limit)
		return NULL;
	uint64_t calls = 0;
	for (size_t i = TT_ROOT_COUNT; i < profile->stacks.count; i++)
		calls += profile->frames.items[profile->stacks.items[i].frame].location_count;
	return calls > limit ? past_limit(expansion, limit, "calls in its stacks") : NULL;
}

bool tt_expansion_is_unusual(const struct tt_expansion *expansion, const struct tt_chunk *chunk)
{
	return expansion->bytes + chunk->size > allowed(expansion, usual_bytes);
}
