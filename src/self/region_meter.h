/* Measures one thread's regions into one book. Names are the thread's numbers for them. */
#pragma once

#include "base/vector.h"
#include "self/region_book.h"

/* How things stood for one measure when a call began. */
struct tt_mark {
	uint64_t reading, inclusive, charged;
};

struct tt_meter {
	struct tt_book *book; /* NULL while it is off. */
	struct tt_counters *counters;
	uint64_t missing; /* A bit for each event that this thread cannot count. */
	size_t measures;
	bool plain; /* Every event is counted all the time, so their times are left out. */
	TT_VECTOR(struct tt_account *) accounts; /* By name. */
	/* The open calls that began while it was on. One that found no room has no account. */
	TT_VECTOR(struct tt_account *) calls;
	TT_VECTOR(struct tt_mark) marks;   /* By call, then by measure. */
	uint64_t charged[TT_MEASURES_MAX]; /* What ended calls have taken as exclusive. */
};

void tt_meter_open(struct tt_meter *meter, struct tt_book *book);
/* Lets go of its accounts. */
void tt_meter_retire(struct tt_meter *meter);
/* Does not touch the book. */
void tt_meter_close(struct tt_meter *meter);

static inline bool tt_meter_has_account(const struct tt_meter *meter, uint32_t name)
{
	return name < meter->accounts.count && meter->accounts.items[name];
}

void tt_meter_claim(struct tt_meter *meter, uint32_t name, const char *text);
TT_MUST_CHECK bool tt_meter_reserve(struct tt_meter *meter, size_t depth);
/* Needs room from tt_meter_reserve. */
void tt_meter_begin(struct tt_meter *meter, uint32_t name);
/* These two finish the innermost call, if the meter saw it begin. */
void tt_meter_end(struct tt_meter *meter);
void tt_meter_abandon(struct tt_meter *meter);
void tt_meter_unbalanced(struct tt_meter *meter, uint32_t name);
