#include "count/placement.h"

struct placing {
	const struct tt_selector *selectors;
	size_t count;
	unsigned *counters;
	size_t holder[TT_BANK_SIZE_LIMIT]; /* The selector on each counter, or `count`. */
};

/* Linux hands out counters from the lowest up, so the highest are the last that it takes over. */
static unsigned highest(uint64_t counters)
{
	return 63 - (unsigned)__builtin_clzll(counters);
}

/* Seats one selector, and moves others along an augmenting path if it must. */
/* NOLINTNEXTLINE(misc-no-recursion): each call takes a counter from `untried`. */
static bool seat(struct placing *placing, size_t selector, uint64_t *untried)
{
	for (uint64_t choices; (choices = placing->selectors[selector].allowed & *untried);) {
		unsigned counter = highest(choices);
		*untried &= ~(UINT64_C(1) << counter);
		size_t holder = placing->holder[counter];
		if (holder == placing->count || seat(placing, holder, untried)) {
			placing->holder[counter] = selector;
			placing->counters[selector] = counter;
			return true;
		}
	}
	return false;
}

static bool match_singles(struct placing *placing, uint64_t vacant)
{
	for (size_t counter = 0; counter < TT_BANK_SIZE_LIMIT; counter++)
		placing->holder[counter] = placing->count;
	for (size_t i = 0; i < placing->count; i++) {
		uint64_t untried = vacant;
		if (!placing->selectors[i].partner && !seat(placing, i, &untried))
			return false;
	}
	return true;
}

/* Matching cannot express a pair, but a bank has room for so few that all ways can be tried. */
/* NOLINTNEXTLINE(misc-no-recursion): each call takes two counters from `vacant`. */
static bool place_pairs_from(struct placing *placing, size_t first, uint64_t vacant)
{
	while (first < placing->count && !placing->selectors[first].partner)
		first++;
	if (first == placing->count)
		return match_singles(placing, vacant);
	for (uint64_t choices = placing->selectors[first].allowed & vacant & vacant >> 1;
	     choices;) {
		unsigned counter = placing->counters[first] = highest(choices);
		if (place_pairs_from(placing, first + 1, vacant & ~(UINT64_C(3) << counter)))
			return true;
		choices &= ~(UINT64_C(1) << counter);
	}
	return false;
}

bool tt_place(const struct tt_selector selectors[], size_t count, uint64_t vacant,
	      unsigned counters[])
{
	struct placing placing = {.selectors = selectors, .count = count};
	placing.counters = counters;
	return count <= tt_count_bits(vacant) && place_pairs_from(&placing, 0, vacant);
}
