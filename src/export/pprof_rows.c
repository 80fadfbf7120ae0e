#include "export/pprof_rows.h"

#include "analysis/attached.h"

enum {
	BATCH_SIZE = 64
};

/* Makes a number of 32 bits for each pair of a key and a value. */
struct key_values {
	struct tt_map numbers;
	uint64_t last_sample;
	bool unlimited;
};

struct gatherer {
	struct tt_pprof_rows *rows;
	const struct tt_selection *selection;
	TT_VECTOR(struct key_values) keys;
	uint32_t value_count;
	struct tt_map set_index, row_index;
};

static void free_gatherer(struct gatherer *gatherer)
{
	tt_vector_each(key, &gatherer->keys)
		tt_map_free(&key->numbers);
	tt_vector_free(&gatherer->keys);
	tt_map_free(&gatherer->set_index);
	tt_map_free(&gatherer->row_index);
}

static bool number_value(struct gatherer *gatherer, struct tt_attachment value, uint64_t sample)
{
	struct key_values *key = &gatherer->keys.items[value.key];
	uint32_t number = tt_map_intern(&key->numbers, value.value, gatherer->value_count);
	gatherer->value_count += number == gatherer->value_count;
	/* pprof would give a sample's whole weight to each of its branches. */
	bool repeated = key->last_sample == sample;
	key->last_sample = sample;
	gatherer->rows->left_out[value.key] =
		!key->unlimited && (repeated || key->numbers.count > TT_PPROF_VALUE_LIMIT);
	return number != TT_NONE;
}

static bool choose_keys(struct gatherer *gatherer)
{
	const struct tt_selection *selection = gatherer->selection;
	const struct tt_profile *profile = selection->profile;
	bool *left_out = gatherer->rows->left_out = calloc(profile->keys.count + 1, sizeof(bool));
	if (!left_out || !tt_vector_extend(&gatherer->keys, profile->keys.count))
		return false;
	bool any = false;
	for (size_t i = 0; i < profile->keys.count; i++) {
		const struct tt_key *key = &profile->keys.items[i];
		gatherer->keys.items[i].unlimited = tt_key_is_from_program(profile, key);
		left_out[i] = key->type == TT_VALUE_HEX;
		any |= !left_out[i];
	}
	struct tt_sample_decoder decoder = tt_sample_decoder_start(profile);
	for (uint64_t sample = 1; any && tt_selection_next(selection, &decoder); sample++)
		for (struct tt_attachment value; tt_sample_take_value(&decoder, &value);)
			if (!left_out[value.key] && !number_value(gatherer, value, sample))
				return false;
	return true;
}

static inline uint32_t intern_set(struct gatherer *gatherer, uint64_t identity,
				  struct tt_pprof_set set)
{
	uint32_t fresh = (uint32_t)gatherer->rows->sets.count;
	uint32_t index = tt_map_intern(&gatherer->set_index, identity, fresh);
	return index != fresh || tt_vector_push(&gatherer->rows->sets, set) ? index : TT_NONE;
}

static uint32_t set_of(struct gatherer *gatherer, struct tt_sample_decoder *decoder)
{
	const struct tt_sample_entry *sample = &decoder->sample;
	struct tt_pprof_set end = {TT_NONE, .thread = sample->thread, .kernel = sample->kernel,
				   .inferred = sample->quality == TT_STACK_INFERRED};
	/* No set has one of the four highest indexes, so they can stand for the two flags. */
	uint32_t set = intern_set(
		gatherer, tt_pair(TT_NONE - end.kernel - 2U * end.inferred, end.thread), end);
	struct tt_attachment value;
	while (set != TT_NONE && decoder->values_left && tt_sample_take_value(decoder, &value)) {
		if (gatherer->rows->left_out[value.key])
			continue;
		uint32_t number = tt_map_get(&gatherer->keys.items[value.key].numbers, value.value);
		set = intern_set(gatherer, tt_pair(set, number),
				 (struct tt_pprof_set){set, .attached = value});
	}
	return set;
}

struct pending {
	uint64_t weight;
	uint32_t set, stack, row;
};

static bool find_row(struct gatherer *gatherer, struct pending *sample)
{
	struct tt_pprof_rows *rows = gatherer->rows;
	uint32_t fresh = (uint32_t)rows->rows.count;
	sample->row =
		tt_map_intern(&gatherer->row_index, tt_pair(sample->set, sample->stack), fresh);
	if (sample->set == TT_NONE || sample->row == TT_NONE)
		return false;
	if (sample->row != fresh) {
		__builtin_prefetch(&rows->rows.items[sample->row], 1);
		return true;
	}
	struct tt_pprof_row row = {.set = sample->set, .next = rows->first_rows[sample->stack]};
	rows->first_rows[sample->stack] = fresh;
	return tt_vector_push(&rows->rows, row);
}

/* Each step is taken for a whole batch, so that the cache misses overlap. */
static bool add_batch(struct gatherer *gatherer, struct pending *batch, size_t count)
{
	const struct tt_map *index = &gatherer->row_index;
	for (size_t i = 0; i < count; i++) {
		tt_map_prefetch(index, tt_pair(batch[i].set, batch[i].stack));
		__builtin_prefetch(&gatherer->rows->first_rows[batch[i].stack], 1);
	}
	for (size_t i = 0; i < count; i++)
		if (!find_row(gatherer, &batch[i]))
			return false;
	for (size_t i = 0; i < count; i++) {
		struct tt_pprof_row *row = &gatherer->rows->rows.items[batch[i].row];
		row->samples++;
		row->weight += batch[i].weight;
	}
	return true;
}

static size_t count_weighty_stacks(const struct tt_selection *selection)
{
	size_t count = 0;
	for (size_t i = 0; i < selection->profile->stacks.count; i++)
		count += selection->weights[i] != 0;
	return count;
}

bool tt_pprof_rows_gather(struct tt_pprof_rows *rows, const struct tt_selection *selection)
{
	TT_CLEANUP(free_gatherer) struct gatherer gatherer = {rows, selection};
	rows->first_rows = tt_stack_array(selection->profile->stacks.count, sizeof(uint32_t));
	if (!rows->first_rows || !tt_vector_push(&rows->rows, (struct tt_pprof_row){0}) ||
	    !tt_map_reserve(&gatherer.row_index, count_weighty_stacks(selection)) ||
	    !choose_keys(&gatherer))
		return false;
	struct tt_sample_decoder decoder = tt_sample_decoder_start(selection->profile);
	struct pending batch[BATCH_SIZE];
	size_t count = 0;
	for (uint64_t done = 0; tt_selection_next(selection, &decoder); done++) {
		tt_selection_progress(selection, "Merging samples", done,
				      selection->coverage.samples);
		batch[count++] = (struct pending){
			decoder.sample.weight, set_of(&gatherer, &decoder), decoder.sample.stack};
		if (count == BATCH_SIZE && !add_batch(&gatherer, batch, count))
			return false;
		count %= BATCH_SIZE;
	}
	return add_batch(&gatherer, batch, count);
}

void tt_pprof_rows_free(struct tt_pprof_rows *rows)
{
	tt_vector_free(&rows->sets);
	tt_vector_free(&rows->rows);
	free(TT_TAKE(rows->first_rows));
	free(TT_TAKE(rows->left_out));
}
