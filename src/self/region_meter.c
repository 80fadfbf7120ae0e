#include "self/region_meter.h"

#include "count/set.h"

void tt_meter_open(struct tt_meter *meter, struct tt_book *book)
{
	*meter = (struct tt_meter){.book = book, .plain = true};
	meter->counters = tt_book_open_counters(book, &meter->missing);
	if (meter->counters)
		tt_vector_each(slot, &meter->counters->slots)
			meter->plain &= !slot->failure && slot->quantity != TT_QUANTITY_OTHER;
	meter->measures = meter->plain ? 1 + book->event_count : tt_book_measures(book);
}

void tt_meter_retire(struct tt_meter *meter)
{
	tt_vector_each(account, &meter->accounts)
		if (*account)
			tt_book_release(meter->book, *account);
}

void tt_meter_close(struct tt_meter *meter)
{
	tt_counters_close(meter->counters);
	tt_vector_free(&meter->accounts);
	tt_vector_free(&meter->calls);
	tt_vector_free(&meter->marks);
	*meter = (struct tt_meter){0};
}

void tt_meter_claim(struct tt_meter *meter, uint32_t name, const char *text)
{
	if (tt_vector_extend(&meter->accounts, (size_t)name + 1))
		meter->accounts.items[name] = tt_book_claim(meter->book, text);
}

bool tt_meter_reserve(struct tt_meter *meter, size_t depth)
{
	return tt_vector_reserve(&meter->calls, depth) &&
	       tt_vector_extend(&meter->marks, depth * meter->measures);
}

__attribute__((noinline)) static struct tt_error *read_with_times(const struct tt_meter *meter,
								  uint64_t values[])
{
	struct tt_count counts[TT_REGION_EVENTS_MAX];
	TT_TRY(tt_counters_read_counts(meter->counters, counts));
	for (size_t i = 0, events = meter->book->event_count; i < events; i++) {
		values[i] = counts[i].raw;
		values[events + i] = counts[i].enabled;
		values[2 * events + i] = counts[i].running;
	}
	return NULL;
}

static inline void read_events(struct tt_meter *meter, uint64_t readings[])
{
	if (meter->missing != UINT64_MAX) {
		struct tt_error *error = meter->plain
						 ? tt_counters_read(meter->counters, readings + 1)
						 : read_with_times(meter, readings + 1);
		if (TT_LIKELY(!error))
			return;
		tt_error_free(error);
		meter->missing = UINT64_MAX;
	}
	memset(readings + 1, 0, (meter->measures - 1) * sizeof(*readings));
}

/* Nobody else writes the account, but others may read it at any time. */
static inline void bump(struct tt_account *account, size_t figure, int change)
{
	TT_STORE(account->figures[figure], account->figures[figure] + (uint64_t)change);
}

static struct tt_account *account_or_omit(const struct tt_meter *meter, uint32_t name)
{
	if (TT_LIKELY(tt_meter_has_account(meter, name)))
		return meter->accounts.items[name];
	tt_book_omit(meter->book, TT_OMITTED_NO_ROOM);
	return NULL;
}

void tt_meter_begin(struct tt_meter *meter, uint32_t name)
{
	struct tt_mark *marks = meter->marks.items + meter->calls.count * meter->measures;
	struct tt_account *account = account_or_omit(meter, name);
	meter->calls.items[meter->calls.count++] = account;
	if (!account)
		return;
	bump(account, TT_FIGURE_OPEN, 1);
	uint64_t readings[TT_MEASURES_MAX];
	read_events(meter, readings);
	readings[0] = tt_now();
	const uint64_t *totals = account->figures + TT_FIGURE_MEASURES;
	for (size_t i = 0, count = meter->measures; i < count; i++)
		marks[i] = (struct tt_mark){readings[i], totals[2 * i], meter->charged[i]};
}

static inline struct tt_account *finish_call(struct tt_meter *meter)
{
	return meter->calls.count ? meter->calls.items[--meter->calls.count] : NULL;
}

static inline uint64_t excess(uint64_t value, uint64_t base)
{
	return value - TT_MIN(value, base);
}

void tt_meter_end(struct tt_meter *meter)
{
	struct tt_account *account = finish_call(meter);
	if (!account)
		return;
	uint64_t readings[TT_MEASURES_MAX];
	readings[0] = tt_now();
	read_events(meter, readings);
	const struct tt_mark *marks = meter->marks.items + meter->calls.count * meter->measures;
	uint64_t *totals = account->figures + TT_FIGURE_MEASURES;
	for (size_t i = 0, count = meter->measures; i < count; i++, totals += 2) {
		/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): every measure was read. */
		uint64_t whole = excess(readings[i], marks[i].reading);
		uint64_t own = excess(whole, meter->charged[i] - marks[i].charged);
		meter->charged[i] += own;
		/* This replaces what recursive calls have added, so that they count once. */
		TT_STORE(totals[0], marks[i].inclusive + whole);
		TT_STORE(totals[1], totals[1] + own);
	}
	TT_STORE(account->figures[TT_FIGURE_MISSING], meter->missing);
	bump(account, TT_FIGURE_CALLS, 1);
	bump(account, TT_FIGURE_OPEN, -1);
}

void tt_meter_abandon(struct tt_meter *meter)
{
	struct tt_account *account = finish_call(meter);
	if (!account)
		return;
	bump(account, TT_FIGURE_ABANDONED, 1);
	bump(account, TT_FIGURE_OPEN, -1);
}

void tt_meter_unbalanced(struct tt_meter *meter, uint32_t name)
{
	struct tt_account *account = account_or_omit(meter, name);
	if (account)
		bump(account, TT_FIGURE_UNBALANCED, 1);
}
