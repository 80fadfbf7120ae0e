/* Each function's least, mean and greatest weight across ranks or hosts. Time and memory follow
 * the pairs of place and function that occur, and not the product of their numbers. */
#include <ticktally/ranks.h>

#include "analysis/selection.h"

struct tt_spread_table {
	TT_VECTOR(struct tt_spread_row) rows;
	TT_VECTOR(const char *) places;
	struct tt_arena text;
};

TT_DEFINE_CLEANUP(struct tt_spread_table, tt_spread_close)

/* Weight that one place has in one item: a stack if totals are wanted, or else a function. */
struct cell {
	uint64_t weight;
	uint32_t place, item;
	uint32_t next; /* Of the same place; 0 after the last. */
};

struct function_sums {
	uint64_t here; /* In the place at hand. */
	uint64_t sum, min, max;
	uint32_t min_at, max_at;
	uint32_t places_seen;
	uint32_t first_absence; /* The first place not known to have it. */
	uint32_t last_cell;	/* So that a recursive call counts once. */
};

struct work {
	const struct tt_profile *profile;
	const struct tt_group_key *key;
	bool totals;
	uint32_t *places;      /* By the key's group: the place plus 1, or 0 if it is left out. */
	uint32_t *functions;   /* By location. */
	uint32_t *first_cells; /* By place. */
	struct function_sums *sums;
	TT_VECTOR(struct cell) cells; /* Cell 0 is not used. */
	TT_VECTOR(uint32_t) touched;  /* The functions of the place at hand. */
};

static void free_work(struct work *work)
{
	free(work->places);
	free(work->functions);
	free(work->first_cells);
	free(work->sums);
	tt_vector_free(&work->cells);
	tt_vector_free(&work->touched);
}

static bool filters_allow(const struct tt_selection *selection, uint32_t process)
{
	tt_vector_each(filter, &selection->sample_filters)
		if (filter->key.place_of &&
		    !filter->chosen[filter->key.place_of(selection->profile, process)])
			return false;
	return true;
}

static bool list_places(struct tt_spread_table *spread, struct work *work,
			const struct tt_selection *selection)
{
	size_t count = tt_group_count(work->profile, work->key);
	if (!(work->places = calloc(count + 1, sizeof(*work->places))))
		return false;
	for (uint32_t i = 0; i < work->profile->processes.count; i++)
		work->places[work->key->place_of(work->profile, i)] |= filters_allow(selection, i);
	work->places[0] = 0;
	for (uint32_t group = 1; group < count; group++) {
		struct tt_row row = {0};
		if (!work->places[group])
			continue;
		if (!tt_group_describe(work->profile, work->key, group, &spread->text, &row) ||
		    !tt_vector_push(&spread->places, row.name))
			return false;
		work->places[group] = (uint32_t)spread->places.count;
	}
	return true;
}

static const struct tt_frame *frame_of(const struct tt_profile *profile, uint32_t stack)
{
	return &profile->frames.items[profile->stacks.items[stack].frame];
}

/* A place's samples lie together, so an item's latest cell is the only one worth a look. */
static bool gather_cells(struct work *work, const struct tt_selection *selection)
{
	const struct tt_profile *profile = work->profile;
	TT_AUTO_FREE uint32_t *latest = tt_stack_array(
		work->totals ? profile->stacks.count : profile->functions.count, sizeof(*latest));
	if (!latest || !tt_vector_push(&work->cells, (struct cell){.place = TT_NONE}))
		return false;
	struct tt_sample_decoder decoder = tt_sample_decoder_start(profile);
	while (tt_selection_next(selection, &decoder)) {
		uint32_t place = work->places[work->key->group_of_sample(work->key, &decoder)] - 1;
		uint32_t item = decoder.sample.stack;
		if (place == TT_NONE || item < TT_ROOT_COUNT || !decoder.sample.weight)
			continue;
		if (!work->totals)
			item = work->functions[frame_of(profile, item)->first_location];
		if (work->cells.items[latest[item]].place != place) {
			struct cell cell = {0, place, item, work->first_cells[place]};
			work->first_cells[place] = latest[item] = (uint32_t)work->cells.count;
			if (!tt_vector_push(&work->cells, cell))
				return false;
		}
		work->cells.items[latest[item]].weight += decoder.sample.weight;
	}
	return true;
}

static inline bool credit(struct work *work, uint32_t function, uint32_t cell)
{
	struct function_sums *sums = &work->sums[function];
	if (sums->last_cell == cell)
		return true;
	bool is_new = !sums->here;
	sums->last_cell = cell;
	sums->here += work->cells.items[cell].weight;
	return !is_new || tt_vector_push(&work->touched, function);
}

static bool credit_stack(struct work *work, uint32_t stack, uint32_t cell)
{
	for (; stack >= TT_ROOT_COUNT; stack = work->profile->stacks.items[stack].parent) {
		const struct tt_frame *frame = frame_of(work->profile, stack);
		for (uint32_t i = 0; i < frame->location_count; i++)
			if (!credit(work, work->functions[frame->first_location + i], cell))
				return false;
	}
	return true;
}

static bool add_place(struct work *work, uint32_t place)
{
	work->touched.count = 0;
	for (uint32_t at = work->first_cells[place]; at; at = work->cells.items[at].next)
		if (!(work->totals ? credit_stack : credit)(work, work->cells.items[at].item, at))
			return false;
	tt_vector_each(function, &work->touched) {
		struct function_sums *sums = &work->sums[*function];
		if (!sums->places_seen++ || sums->here < sums->min) {
			sums->min = sums->here;
			sums->min_at = place;
		}
		if (sums->here > sums->max) {
			sums->max = sums->here;
			sums->max_at = place;
		}
		sums->first_absence += sums->first_absence == place;
		sums->sum += sums->here;
		sums->here = 0;
	}
	return true;
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_spread_row *a = left;
	const struct tt_spread_row *b = right;
	return TT_ORDER((double)b->max - b->mean, (double)a->max - a->mean) ?:
	       TT_ORDER(b->max, a->max) ?: strcmp(a->name, b->name) ?: strcmp(a->module, b->module);
}

static bool make_rows(struct tt_spread_table *spread, const struct work *work)
{
	const char *const *places = spread->places.items;
	for (size_t i = 0; i < work->profile->functions.count; i++) {
		const struct function_sums *sums = &work->sums[i];
		const struct tt_function *function = &work->profile->functions.items[i];
		if (!sums->sum)
			continue;
		bool everywhere = sums->first_absence == spread->places.count;
		struct tt_spread_row row = {
			.name = tt_profile_text(work->profile, function->name),
			.module = tt_module_name(work->profile, function->module),
			.min = everywhere ? sums->min : 0,
			.max = sums->max,
			.mean = (double)sums->sum / (double)spread->places.count,
			.min_at = places[everywhere ? sums->min_at : sums->first_absence],
			.max_at = places[sums->max_at]};
		if (!tt_vector_push(&spread->rows, row))
			return false;
	}
	tt_vector_sort(&spread->rows, compare_rows);
	return true;
}

struct tt_error *tt_spread_open(const struct tt_selection *selection,
				const struct tt_spread_opts *opts, struct tt_spread_table **out)
{
	struct tt_spread_opts given;
	TT_TRY(tt_opts_copy(&given, sizeof(given), opts));
	TT_CLEANUP(free_work)
	struct work work = {selection->profile, tt_common_key_named(given.key ?: "rank"),
			    given.totals};
	if (!work.key || !work.key->place_of)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
						   "functions cannot be compared by '%s'",
						   given.key),
					 "give rank or host");
	TT_CLEANUP(tt_spread_closep) struct tt_spread_table *spread = calloc(1, sizeof(*spread));
	TT_TRY_ALLOC(spread && list_places(spread, &work, selection));
	if (!spread->places.count && selection->coverage.samples)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "the samples have no %s", work.key->plural),
			"record each rank, as in `mpirun ticktally record -- PROGRAM`, and merge the files; or use --by process");
	work.first_cells = calloc(spread->places.count + 1, sizeof(*work.first_cells));
	work.sums = calloc(work.profile->functions.count + 1, sizeof(*work.sums));
	work.functions = tt_location_groups(work.profile, &tt_function_key);
	TT_TRY_ALLOC(work.first_cells && work.sums && work.functions &&
		     gather_cells(&work, selection));
	for (uint32_t place = 0; place < spread->places.count; place++)
		TT_TRY_ALLOC(add_place(&work, place));
	TT_TRY_ALLOC(!spread->places.count || make_rows(spread, &work));
	*out = TT_TAKE(spread);
	return NULL;
}

void tt_spread_close(struct tt_spread_table *spread)
{
	if (!spread)
		return;
	tt_vector_free(&spread->rows);
	tt_vector_free(&spread->places);
	tt_arena_free(&spread->text);
	free(spread);
}

size_t tt_spread_count(const struct tt_spread_table *spread)
{
	return spread->rows.count;
}

const struct tt_spread_row *tt_spread_row(const struct tt_spread_table *spread, size_t index)
{
	return index < spread->rows.count ? &spread->rows.items[index] : NULL;
}

size_t tt_spread_place_count(const struct tt_spread_table *spread)
{
	return spread->places.count;
}
