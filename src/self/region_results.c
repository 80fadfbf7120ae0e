/* From a book's accounts to the rows that callers get. */
#include "count/set.h"
#include "self/region_book.h"
#include "self/region_names.h"

struct results {
	struct tt_regions table;
	struct tt_region_names names;
	struct tt_map by_name_and_thread;
	TT_VECTOR(struct tt_region) rows;
	TT_VECTOR(uint64_t) sums; /* A set of figures for each row. */
	TT_VECTOR(struct tt_region_count) counts;
	struct tt_counter_info events[TT_REGION_EVENTS_MAX];
};

TT_DEFINE_CLEANUP(struct tt_regions, tt_regions_free)

static bool describe_events(struct results *results, const struct tt_book *book)
{
	struct tt_arena *arena = &results->names.arena;
	for (size_t i = 0; i < book->event_count; i++) {
		const struct tt_counter_info *info = tt_counters_info(book->description, i);
		struct tt_counter_info *copy = &results->events[i];
		*copy = (struct tt_counter_info){
			tt_arena_text(arena, info->name, strlen(info->name)),
			tt_arena_text(arena, info->unit, strlen(info->unit)), info->scale,
			info->failure ? tt_error_copy(info->failure) : NULL};
		if (!copy->name || !copy->unit)
			return false;
	}
	return true;
}

static bool add_to_row(struct results *results, const struct tt_book *book, struct tt_region row,
		       const uint64_t *figures)
{
	bool used = false;
	for (size_t i = TT_FIGURE_CALLS; i < TT_FIGURE_MEASURES; i++)
		used |= TT_LOAD(figures[i]) != 0;
	if (!used)
		return true;
	uint32_t name = tt_region_names_intern(&results->names, row.name);
	if (name == TT_NONE)
		return false;
	row.name = results->names.texts.items[name];
	size_t words = tt_book_figures(book);
	size_t index =
		tt_map_intern(&results->by_name_and_thread, tt_pair(name, (uint32_t)row.thread),
			      (uint32_t)results->rows.count);
	if (index == TT_NONE || !tt_vector_extend(&results->sums, (index + 1) * words) ||
	    (index == results->rows.count && !tt_vector_push(&results->rows, row)))
		return false;
	tt_book_add_figures(book, results->sums.items + index * words, figures);
	return true;
}

static bool add_account(struct results *results, const struct tt_book *book,
			const struct tt_account *account, bool each_thread)
{
	if (__atomic_load_n(&account->state, __ATOMIC_ACQUIRE) == TT_ACCOUNT_UNUSED)
		return true;
	char name[sizeof(account->name)] = "";
	memcpy(name, account->name, sizeof(name) - 1);
	struct tt_region several = {.name = name};
	struct tt_region owner = {name, account->process, account->thread};
	return !*name ||
	       (add_to_row(results, book, each_thread ? owner : several, account->figures) &&
		add_to_row(results, book, several, account->figures + tt_book_figures(book)));
}

/* `side` is 0 for inclusive and 1 for exclusive. */
static struct tt_reading reading_of(const struct tt_book *book, const uint64_t *figures,
				    size_t event, size_t side)
{
	const uint64_t *raw = figures + TT_FIGURE_MEASURES + 2 * (1 + event) + side;
	return (struct tt_reading){*raw, raw[2 * book->event_count], raw[4 * book->event_count]};
}

static struct tt_region_count count_of(const struct tt_book *book, const uint64_t *figures,
				       size_t event)
{
	if (tt_counters_info(book->description, event)->failure)
		return (struct tt_region_count){.state = TT_COUNT_UNAVAILABLE};
	struct tt_reading whole = reading_of(book, figures, event, 0);
	struct tt_reading own = reading_of(book, figures, event, 1);
	if (!figures[TT_FIGURE_CALLS] || figures[TT_FIGURE_MISSING] >> event & 1 ||
	    (whole.enabled && !whole.running))
		return (struct tt_region_count){.state = TT_COUNT_NOT_COUNTED};
	/* Where only the regions within had the counter, their rate is the best estimate. */
	if (own.enabled && !own.running)
		own = (struct tt_reading){whole.raw, own.enabled, whole.running};
	uint64_t inclusive = tt_reading_scaled(whole);
	uint64_t exclusive = tt_reading_scaled(own);
	return (struct tt_region_count){
		inclusive, TT_MIN(exclusive, inclusive),
		whole.running < whole.enabled ? (double)whole.running / (double)whole.enabled : 1,
		TT_COUNT_MEASURED};
}

static void fill_row(struct results *results, const struct tt_book *book, size_t index)
{
	const uint64_t *figures = results->sums.items + index * tt_book_figures(book);
	struct tt_region_count *counts = results->counts.items + index * book->event_count;
	for (size_t i = 0; i < book->event_count; i++)
		counts[i] = count_of(book, figures, i);
	struct tt_region *row = &results->rows.items[index];
	row->calls = figures[TT_FIGURE_CALLS];
	row->open = figures[TT_FIGURE_OPEN];
	row->abandoned = figures[TT_FIGURE_ABANDONED];
	row->unbalanced = figures[TT_FIGURE_UNBALANCED];
	row->inclusive_time = figures[TT_FIGURE_MEASURES];
	row->exclusive_time = TT_MIN(figures[TT_FIGURE_MEASURES + 1], row->inclusive_time);
	row->counts = counts;
}

static int longest_first(const void *first, const void *second)
{
	const struct tt_region *a = first;
	const struct tt_region *b = second;
	if (a->inclusive_time != b->inclusive_time)
		return TT_ORDER(b->inclusive_time, a->inclusive_time);
	return strcmp(a->name, b->name) ?: TT_ORDER(a->thread, b->thread);
}

struct tt_error *tt_book_read(const struct tt_book *book, uint64_t flags, struct tt_regions **out)
{
	if (flags & ~(uint64_t)TT_REGIONS_EACH_THREAD)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "a flag is unknown"),
					 "use those of <ticktally/regions.h>");
	struct results *results = calloc(1, sizeof(*results));
	TT_TRY_ALLOC(results);
	TT_CLEANUP(tt_regions_freep) struct tt_regions *table = &results->table;
	TT_TRY_ALLOC(describe_events(results, book));
	const struct tt_account *account;
	for (size_t i = 0; (account = tt_book_account(book, i)); i++)
		TT_TRY_ALLOC(add_account(results, book, account, flags & TT_REGIONS_EACH_THREAD));
	TT_TRY_ALLOC(
		tt_vector_extend(&results->counts, results->rows.count * book->event_count + 1));
	for (size_t i = 0; i < results->rows.count; i++)
		fill_row(results, book, i);
	tt_vector_sort(&results->rows, longest_first);
	*table = (struct tt_regions){
		.regions = results->rows.items,
		.region_count = results->rows.count,
		.events = results->events,
		.event_count = book->event_count,
		.too_deep = TT_LOAD(book->header->omitted[TT_OMITTED_TOO_DEEP]),
		.badly_named = TT_LOAD(book->header->omitted[TT_OMITTED_BAD_NAME]),
		.without_room = TT_LOAD(book->header->omitted[TT_OMITTED_NO_ROOM]),
	};
	*out = TT_TAKE(table);
	return NULL;
}

void tt_regions_free(struct tt_regions *regions)
{
	struct results *results = (struct results *)regions;
	if (!results)
		return;
	for (size_t i = 0; i < TT_COUNT(results->events); i++)
		tt_error_free((struct tt_error *)results->events[i].failure);
	tt_region_names_free(&results->names);
	tt_map_free(&results->by_name_and_thread);
	tt_vector_free(&results->rows);
	tt_vector_free(&results->sums);
	tt_vector_free(&results->counts);
	free(results);
}
