/* Self and total weight for each group, in a few linear passes over the stacks. */
#include "analysis/selection.h"
#include "analysis/value_groups.h"

struct tt_table {
	struct tt_group_key key;
	TT_VECTOR(struct tt_row) rows;
	struct tt_arena text;
};

TT_DEFINE_CLEANUP(struct tt_table, tt_table_close)

/* How far ahead to ask for memory that a pass will touch out of order. */
enum {
	LOOKAHEAD = 32
};

struct sum {
	uint64_t self, total;
	uint32_t counted_until; /* Visits before this one lie under a call that was counted. */
};

/* A stack in depth-first order, where its descendants are the visits from it up to `end`. */
struct visit {
	uint64_t weight_before; /* Of all earlier visits, so a subtree's is a difference. */
	uint32_t end;
	uint32_t frame;
};

static void add_samples(const struct tt_selection *selection, const struct tt_group_key *key,
			struct sum *sums)
{
	struct tt_sample_decoder decoder = tt_sample_decoder_start(selection->profile);
	while (tt_selection_next(selection, &decoder))
		sums[key->group_of_sample(key, &decoder)].self += decoder.sample.weight;
}

/* A sample with several such values, as branch records are, is shared evenly among them. */
static void add_values(const struct tt_selection *selection, const struct tt_value_groups *groups,
		       struct sum *sums)
{
	struct tt_sample_decoder decoder = tt_sample_decoder_start(selection->profile);
	while (tt_selection_next(selection, &decoder)) {
		struct tt_sample_decoder ahead = decoder;
		uint64_t count = 0;
		while (tt_value_groups_next(groups, &ahead) != TT_NO_VALUE)
			count++;
		uint64_t left = decoder.sample.weight;
		for (count = TT_MAX(count, 1); count; count--) {
			uint64_t share = left / count;
			sums[tt_value_groups_next(groups, &decoder)].self += share;
			left -= share;
		}
	}
}

static bool add_leaves(const struct tt_selection *selection, const uint32_t *groups,
		       struct sum *sums)
{
	const struct tt_profile *profile = selection->profile;
	TT_AUTO_FREE uint64_t *of_frame = calloc(profile->frames.count + 1, sizeof(*of_frame));
	if (!of_frame)
		return false;
	for (size_t i = TT_ROOT_COUNT; i < profile->stacks.count; i++)
		of_frame[profile->stacks.items[i].frame] += selection->weights[i];
	for (size_t i = 0; i < profile->frames.count; i++)
		sums[groups[profile->frames.items[i].first_location]].self += of_frame[i];
	return true;
}

/* Sets each stack's slot to the number of stacks in its subtree that have weight under them. */
static void measure_subtrees(const struct tt_selection *selection, uint32_t *slots)
{
	const struct tt_stack *stacks = selection->profile->stacks.items;
	const uint64_t *weights = selection->weights;
	for (size_t i = selection->profile->stacks.count; i-- > TT_ROOT_COUNT;) {
		if (i >= LOOKAHEAD)
			__builtin_prefetch(&slots[stacks[i - LOOKAHEAD].parent], 1);
		uint32_t size = slots[i] + ((slots[i] | weights[i]) != 0);
		slots[i] = size;
		slots[stacks[i].parent] += size;
	}
}

/* Once a stack is placed, its slot holds the place of its next child. Each visit is written a
 * little late, when its cache line has arrived; until then the spare last one stands in. */
static void place_subtrees(const struct tt_selection *selection, uint32_t *slots,
			   struct visit *visits, uint32_t spare)
{
	const struct tt_stack *stacks = selection->profile->stacks.items;
	size_t count = selection->profile->stacks.count;
	struct delayed {
		uint32_t place;
		struct visit visit;
	} delayed[LOOKAHEAD];
	for (size_t i = 0; i < LOOKAHEAD; i++)
		delayed[i] = (struct delayed){spare};
	slots[TT_ROOT_CUT] = slots[TT_ROOT_WHOLE];
	slots[TT_ROOT_WHOLE] = 0;
	for (size_t i = TT_ROOT_COUNT; i < count; i++) {
		if (i + LOOKAHEAD < count)
			__builtin_prefetch(&slots[stacks[i + LOOKAHEAD].parent], 1);
		if (!slots[i])
			continue;
		uint32_t place = slots[stacks[i].parent];
		uint32_t end = place + slots[i];
		slots[stacks[i].parent] = end;
		slots[i] = place + 1;
		__builtin_prefetch(&visits[place], 1);
		struct delayed *oldest = &delayed[i % LOOKAHEAD];
		visits[oldest->place] = oldest->visit;
		*oldest = (struct delayed){place, {selection->weights[i], end, stacks[i].frame}};
	}
	for (size_t i = 0; i < LOOKAHEAD; i++)
		visits[delayed[i].place] = delayed[i].visit;
}

/* Orders the stacks without following a single link. Empty visits follow the `count` real ones. */
static struct visit *order_depth_first(const struct tt_selection *selection, uint32_t *count)
{
	TT_AUTO_FREE uint32_t *slots =
		tt_stack_array(selection->profile->stacks.count, sizeof(*slots));
	if (!slots)
		return NULL;
	measure_subtrees(selection, slots);
	*count = slots[TT_ROOT_WHOLE] + slots[TT_ROOT_CUT];
	struct visit *visits = tt_stack_array((size_t)*count + LOOKAHEAD, sizeof(*visits));
	if (!visits)
		return NULL;
	place_subtrees(selection, slots, visits, *count);
	uint64_t before = 0;
	for (size_t i = 0; i <= *count; i++) {
		uint64_t own = visits[i].weight_before;
		visits[i].weight_before = before;
		before += own;
	}
	return visits;
}

static bool add_totals(const struct tt_selection *selection, const uint32_t *groups,
		       struct sum *sums)
{
	uint32_t count;
	TT_AUTO_FREE struct visit *visits = order_depth_first(selection, &count);
	if (!visits)
		return false;
	const struct tt_frame *frames = selection->profile->frames.items;
	for (uint32_t at = 0; at < count; at++) {
		const struct visit *visit = &visits[at];
		__builtin_prefetch(&frames[visit[LOOKAHEAD].frame].first_location);
		__builtin_prefetch(&groups[frames[visit[LOOKAHEAD / 2].frame].first_location]);
		const struct tt_frame *frame = &frames[visit->frame];
		uint64_t weight = visits[visit->end].weight_before - visit->weight_before;
		for (uint32_t i = 0; i < frame->location_count; i++) {
			struct sum *sum = &sums[groups[frame->first_location + i]];
			/* Arithmetic, as a branch on recursion would be mispredicted. */
			sum->total += weight * (at >= sum->counted_until);
			sum->counted_until = TT_MAX(sum->counted_until, visit->end);
		}
	}
	return true;
}

static bool add_stacks(const struct tt_selection *selection, const struct tt_group_key *key,
		       bool self_only, struct sum *sums)
{
	TT_AUTO_FREE uint32_t *groups = tt_location_groups(selection->profile, key);
	return groups && add_leaves(selection, groups, sums) &&
	       (self_only || add_totals(selection, groups, sums));
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_row *a = left;
	const struct tt_row *b = right;
	return TT_ORDER(b->self, a->self) ?: TT_ORDER(b->total, a->total) ?:
	       strcmp(a->name, b->name) ?: TT_ORDER(a->pid, b->pid) ?: TT_ORDER(a->tid, b->tid) ?:
	       strcmp(a->module_path ?: "", b->module_path ?: "") ?:
	       strcmp(a->function ?: "", b->function ?: "") ?:
 strcmp(a->host ?: "", b->host ?: "") ?: strverscmp(a->rank ?: "", b->rank ?: "");
}

static int compare_totals(const void *left, const void *right)
{
	const struct tt_row *a = left;
	const struct tt_row *b = right;
	return TT_ORDER(b->total, a->total) ?: compare_rows(a, b);
}

static bool make_rows(struct tt_table *table, const struct tt_selection *selection,
		      const struct sum *sums)
{
	const struct tt_profile *profile = selection->profile;
	size_t count = tt_group_count(profile, &table->key);
	for (uint32_t group = 0; group < count; group++) {
		const struct sum *sum = &sums[group];
		struct tt_row row = {.self = sum->self, .total = TT_MAX(sum->self, sum->total)};
		if (row.total &&
		    !(tt_group_describe(profile, &table->key, group, &table->text, &row) &&
		      tt_vector_push(&table->rows, row)))
			return false;
	}
	uint64_t frameless = selection->weights[TT_ROOT_WHOLE] + selection->weights[TT_ROOT_CUT];
	struct tt_row row = {TT_NO_STACK_NAME, frameless, frameless};
	if (table->key.describe == tt_function_key.describe)
		row.module = tt_module_name(profile, 0);
	return !frameless || !table->key.group_locations || tt_vector_push(&table->rows, row);
}

struct tt_error *tt_table_open(const struct tt_selection *selection,
			       const struct tt_table_opts *opts, struct tt_table **out)
{
	struct tt_table_opts given;
	TT_TRY(tt_opts_copy(&given, sizeof(given), opts));
	TT_CLEANUP(tt_table_closep) struct tt_table *table = calloc(1, sizeof(*table));
	TT_TRY_ALLOC(table);
	struct tt_group_key *key = &table->key;
	TT_TRY(tt_group_key_find(selection->profile, given.key ?: tt_function_key.name, key));
	if (!given.key && selection->profile->origin.imported)
		key->group_locations = tt_common_key_named("symbol")->group_locations;
	TT_TRY_ALLOC(tt_group_key_open(selection->profile, key));
	TT_AUTO_FREE struct sum *sums =
		calloc(tt_group_count(selection->profile, key) + 1, sizeof(*sums));
	TT_TRY_ALLOC(sums);
	if (key->values)
		add_values(selection, key->values, sums);
	else if (key->group_of_sample)
		add_samples(selection, key, sums);
	else
		TT_TRY_ALLOC(add_stacks(selection, key, given.self_only, sums));
	TT_TRY_ALLOC(make_rows(table, selection, sums));
	tt_vector_sort(&table->rows, given.by_total ? compare_totals : compare_rows);
	*out = TT_TAKE(table);
	return NULL;
}

void tt_table_close(struct tt_table *table)
{
	if (!table)
		return;
	tt_group_key_close(&table->key);
	tt_vector_free(&table->rows);
	tt_arena_free(&table->text);
	free(table);
}

size_t tt_table_count(const struct tt_table *table)
{
	return table->rows.count;
}

const struct tt_row *tt_table_row(const struct tt_table *table, size_t index)
{
	return index < table->rows.count ? &table->rows.items[index] : NULL;
}

const char *tt_table_key(const struct tt_table *table)
{
	return table->key.name;
}

const char *tt_table_subject(const struct tt_table *table)
{
	return table->key.plural;
}

bool tt_table_has_totals(const struct tt_table *table)
{
	return table->key.group_locations;
}
