#include "profile/mend.h"

#include "base/pages.h"
#include "profile/samples.h"
#include "profile/schema.h"

/* In stack nodes. */
#define PREFETCH_DISTANCE 128

struct mender {
	struct tt_profile *profile;
	struct tt_mending *result;
	tt_string unknown;
	/* The counts before any stand-in was added, which is then the item at that index. */
	uint32_t process_count, thread_count, event_count, frame_count, stack_count;
	uint64_t *cut_stacks; /* A bit for each, so that samples find them in the cache. */
	bool out_of_memory;
};

/* Gives `count`, the index of the one item that stands in for all that a table has lost. */
#define STAND_IN(mender, table, index, ...)                                  \
	({                                                                   \
		(mender)->result->changed = true;                            \
		if ((mender)->profile->table.count == (index) &&             \
		    !tt_vector_push(&(mender)->profile->table, __VA_ARGS__)) \
			(mender)->out_of_memory = true;                      \
		(index);                                                     \
	})

static uint32_t lost_process(struct mender *mender)
{
	return STAND_IN(mender, processes, mender->process_count,
			(struct tt_process_entry){.name = mender->unknown});
}

static uint32_t lost_thread(struct mender *mender)
{
	struct tt_thread_entry thread = {.process = lost_process(mender), .name = mender->unknown};
	return STAND_IN(mender, threads, mender->thread_count, thread);
}

static uint32_t lost_event(struct mender *mender)
{
	return STAND_IN(mender, events, mender->event_count,
			(struct tt_event_entry){.name = mender->unknown});
}

static struct tt_stack lost_node(struct mender *mender)
{
	uint32_t frame = STAND_IN(mender, frames, mender->frame_count, (struct tt_frame){0});
	return (struct tt_stack){TT_ROOT_CUT, frame};
}

static uint32_t lost_stack(struct mender *mender)
{
	struct tt_stack node = lost_node(mender);
	return STAND_IN(mender, stacks, mender->stack_count, node);
}

static bool has_string(const struct tt_profile *profile, uint64_t string)
{
	return string < profile->strings.count && profile->strings.items[string];
}

static void mend_strings_of(struct mender *mender, const struct tt_table *table)
{
	struct tt_items items = tt_table_items(table, mender->profile);
	for (size_t c = 0; c < table->column_count; c++) {
		const struct tt_column *column = &table->columns[c];
		for (size_t i = 0; column->string_role != TT_NO_STRING && i < items.count; i++) {
			void *field = items.bytes + i * table->item_size + column->offset;
			tt_string *string = field;
			if (!has_string(mender->profile, *string)) {
				*string =
					column->string_role == TT_STRING_NAME ? mender->unknown : 0;
				mender->result->changed = true;
			} else if (!*tt_profile_text(mender->profile, *string)) {
				*string = 0; /* The only empty string that the rest of the code
						knows. */
			}
		}
	}
}

static void mend_small_tables(struct mender *mender)
{
	struct tt_profile *profile = mender->profile;
	tt_vector_each(module, &profile->modules)
		if (module->kind > TT_MODULE_KERNEL || module->path == mender->unknown)
			module->kind = TT_MODULE_UNKNOWN;
	tt_vector_each(key, &profile->keys)
		if (key->type > TT_VALUE_TEXT)
			key->type = TT_VALUE_HEX;
	tt_vector_each(thread, &profile->threads)
		if (thread->process >= mender->process_count)
			thread->process = lost_process(mender);
	tt_vector_each(process, &profile->processes)
		if (process->rank > TT_RANK_LIMIT)
			process->rank = 0;
	if (profile->origin.rank > TT_RANK_LIMIT)
		profile->origin.rank = 0;
	size_t kept = 0;
	tt_vector_each(warning, &profile->warnings)
		if (*warning != mender->unknown)
			profile->warnings.items[kept++] = *warning;
	profile->warnings.count = kept;
	kept = 0;
	tt_vector_each(change, &profile->rate_changes)
		if (change->event < mender->event_count && change->kind <= TT_RATE_UNTHROTTLED)
			profile->rate_changes.items[kept++] = *change;
	profile->rate_changes.count = kept;
	if (profile->origin.target > TT_TARGET_KIND_SYSTEM)
		profile->origin.target = TT_TARGET_KIND_COMMAND;
}

/* Drops the functions and locations that are not whole, and the names that rest on them. */
static struct tt_error *mend_names(struct mender *mender)
{
	struct tt_profile *profile = mender->profile;
	/* By old index: how many of the items before it are kept, and so its new index. */
	TT_AUTO_FREE uint32_t *functions = calloc(profile->functions.count + 1, sizeof(*functions));
	TT_AUTO_FREE uint32_t *locations = calloc(profile->locations.count + 1, sizeof(*locations));
	TT_TRY_ALLOC(functions && locations);
	for (size_t i = 0; i < profile->functions.count; i++) {
		struct tt_function function = profile->functions.items[i];
		if (function.module >= profile->modules.count)
			function.module = 0;
		profile->functions.items[functions[i]] = function;
		functions[i + 1] = functions[i] + (function.name != 0);
	}
	for (size_t i = 0; i < profile->locations.count; i++) {
		struct tt_location location = profile->locations.items[i];
		size_t old = location.function;
		bool whole = old < profile->functions.count && functions[old + 1] > functions[old];
		location.function = whole ? functions[old] : 0;
		profile->locations.items[locations[i]] = location;
		locations[i + 1] = locations[i] + whole;
	}
	tt_vector_each(frame, &profile->frames) {
		size_t first = frame->first_location;
		size_t count = frame->location_count;
		bool whole = count <= TT_INLINE_LIMIT &&
			     first + count <= profile->locations.count &&
			     locations[first + count] - locations[first] == count;
		frame->first_location = whole ? locations[first] : 0;
		frame->location_count = whole ? frame->location_count : 0;
		mender->result->changed |= !whole;
		if (frame->module >= profile->modules.count) {
			frame->module = 0;
			mender->result->changed = true;
		}
	}
	profile->functions.count = functions[profile->functions.count];
	profile->locations.count = locations[profile->locations.count];
	return NULL;
}

static struct tt_error *mend_stacks(struct mender *mender, const char *path)
{
	struct tt_stack *stacks = mender->profile->stacks.items;
	uint32_t count = mender->stack_count;
	/* By stack: twice its depth, plus one if it is cut. */
	TT_AUTO_FREE uint32_t *shapes = reallocarray(NULL, count, sizeof(*shapes));
	TT_TRY_ALLOC(shapes);
	tt_prefer_huge_pages(shapes, count * sizeof(*shapes));
	shapes[TT_ROOT_WHOLE] = 0;
	shapes[TT_ROOT_CUT] = 1;
	mender->cut_stacks[0] = 1 << TT_ROOT_CUT;
	for (uint32_t i = TT_ROOT_COUNT; i < count; i++) {
		if (count - i > PREFETCH_DISTANCE)
			__builtin_prefetch(
				&shapes[TT_MIN(stacks[i + PREFETCH_DISTANCE].parent, i)]);
		if (TT_UNLIKELY(stacks[i].parent >= i))
			stacks[i] = lost_node(mender);
		else if (TT_UNLIKELY(stacks[i].frame >= mender->frame_count))
			stacks[i].frame = lost_node(mender).frame;
		uint32_t shape = shapes[i] = shapes[stacks[i].parent] + 2;
		if (TT_UNLIKELY(shape & 1))
			mender->cut_stacks[i / 64] |= UINT64_C(1) << i % 64;
		if (TT_UNLIKELY(shape / 2 > TT_STACK_DEPTH_LIMIT))
			return tt_error_remedied(
				tt_errorf(TT_ERR_LIMIT, "%s holds a stack of more than %u frames",
					  path, TT_STACK_DEPTH_LIMIT),
				"record it again");
	}
	return NULL;
}

/* Returns whether the sample was sound already. */
static inline bool mend_sample(struct mender *mender, struct tt_sample_entry *sample)
{
	bool sound = true;
	mender->result->last_time = TT_MAX(mender->result->last_time, sample->time);
	if (TT_UNLIKELY(sample->thread >= mender->thread_count)) {
		sample->thread = lost_thread(mender);
		sound = false;
	}
	if (TT_UNLIKELY(sample->event >= mender->event_count)) {
		sample->event = lost_event(mender);
		sound = false;
	}
	bool cut = true;
	if (TT_LIKELY(sample->stack < mender->stack_count)) {
		cut = mender->cut_stacks[sample->stack / 64] >> sample->stack % 64 & 1;
	} else {
		sample->stack = lost_stack(mender);
		sound = false;
	}
	if (TT_UNLIKELY(sample->quality >= TT_STACK_QUALITY_COUNT ||
			cut != (sample->quality > TT_STACK_INFERRED))) {
		sample->quality = cut ? TT_STACK_DAMAGED : TT_STACK_INFERRED;
		sample->own_frames = 0;
		sound = false;
	}
	return sound;
}

/* Takes the next value, if there is one, and says whether it can be kept. */
static bool take_sound_value(const struct tt_profile *profile, struct tt_sample_decoder *decoder,
			     struct tt_attachment *value)
{
	if (!tt_sample_take_value(decoder, value) || decoder->values.failed ||
	    value->key >= profile->keys.count)
		return false;
	return profile->keys.items[value->key].type != TT_VALUE_TEXT ||
	       has_string(profile, value->value);
}

/* Adds up the block's samples too. */
static bool block_is_sound(struct mender *mender, struct tt_sample_block *block)
{
	struct tt_sample_decoder decoder = tt_sample_decoder_over(block);
	struct tt_sample_totals totals = {0};
	while (tt_sample_decode(&decoder)) {
		if (!mend_sample(mender, &decoder.sample))
			return false;
		tt_sample_totals_add(&totals, &decoder.sample);
		for (struct tt_attachment value; decoder.values_left;)
			if (!take_sound_value(mender->profile, &decoder, &value))
				return false;
	}
	block->totals = totals;
	return !decoder.entries.failed;
}

/* Adds to the profile what can be saved of a block. */
static bool encode_again(struct mender *mender, const struct tt_sample_block *block)
{
	struct tt_sample_decoder decoder = tt_sample_decoder_over(block);
	struct tt_sample_encoder encoder = {0};
	TT_AUTO_VECTOR(struct tt_attachment) values = {0};
	bool ok = true;
	while (ok && tt_sample_decode(&decoder)) {
		struct tt_sample_entry sample = decoder.sample;
		mend_sample(mender, &sample);
		values.count = 0;
		for (struct tt_attachment value; ok && decoder.values_left;)
			if (take_sound_value(mender->profile, &decoder, &value))
				ok = tt_vector_push(&values, value);
		ok = ok && tt_sample_encode(&encoder, &sample, values.items, values.count);
	}
	ok = ok && tt_sample_encoder_store(&encoder, mender->profile);
	tt_vector_free(&encoder.entries);
	return ok;
}

static void mend_samples(struct mender *mender)
{
	struct tt_profile *profile = mender->profile;
	__auto_type blocks = profile->blocks;
	memset(&profile->blocks, 0, sizeof(profile->blocks));
	tt_vector_each(block, &blocks) {
		bool is_sound = block_is_sound(mender, block);
		if (is_sound && tt_vector_push(&profile->blocks, *block))
			continue;
		mender->out_of_memory |= is_sound;
		mender->result->changed = true;
		mender->out_of_memory |= !encode_again(mender, block);
		free(block->entries);
	}
	free(blocks.items);
	tt_vector_each(block, &profile->blocks)
		mender->result->samples += block->totals.count;
}

struct tt_error *tt_profile_mend(const char *path, struct tt_profile *profile,
				 struct tt_mending *mending)
{
	*mending = (struct tt_mending){0};
	TT_AUTO_FREE uint64_t *cut = calloc(profile->stacks.count / 64 + 1, sizeof(*cut));
	TT_TRY_ALLOC(cut);
	struct mender mender = {.profile = profile,
				.result = mending,
				.unknown = profile->modules.items[0].path,
				.process_count = (uint32_t)profile->processes.count,
				.thread_count = (uint32_t)profile->threads.count,
				.event_count = (uint32_t)profile->events.count,
				.frame_count = (uint32_t)profile->frames.count,
				.stack_count = (uint32_t)profile->stacks.count,
				.cut_stacks = cut};
	for (size_t i = 0; i < TT_TABLE_COUNT; i++)
		mend_strings_of(&mender, &tt_tables[i]);
	mend_small_tables(&mender);
	TT_TRY(mend_names(&mender));
	TT_TRY(mend_stacks(&mender, path));
	mend_samples(&mender);
	TT_TRY_ALLOC(!mender.out_of_memory);

	tt_vector_each(text, &profile->strings)
		if (!*text)
			*text = "";
	tt_vector_each(frame, &profile->frames)
		mending->unnamed_frames += !frame->location_count;
	return NULL;
}
