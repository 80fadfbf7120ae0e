/* Placement against a search of every assignment. */
#include "count/placement.h"
#include "unit.h"

enum {
	MOST_EVENTS = 7
};

static uint64_t seats_of(const struct tt_selector *selector, unsigned counter)
{
	return (selector->partner ? UINT64_C(3) : 1) << counter;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool can_be_placed(const struct tt_selector *selectors, size_t count, uint64_t vacant)
{
	for (unsigned counter = 0; count && counter < 8; counter++) {
		uint64_t seats = seats_of(selectors, counter);
		if (selectors->allowed >> counter & 1 && (vacant & seats) == seats &&
		    can_be_placed(selectors + 1, count - 1, vacant & ~seats))
			return true;
	}
	return !count;
}

static void assert_valid(const struct tt_selector *selectors, size_t count, uint64_t vacant,
			 const unsigned *counters)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t seats = seats_of(&selectors[i], counters[i]);
		assert_true(selectors[i].allowed >> counters[i] & 1);
		assert_int_equal(vacant & seats, seats);
		vacant &= ~seats;
	}
}

static void it_succeeds_exactly_when_a_placement_exists(void **state)
{
	(void)state;
	static const uint64_t family_15h[] = {0x3f, 0x07, 0x38, 0x08, 0x09, 0x01};
	uint64_t seed = 15;
	size_t outcomes[2] = {0};
	for (int round = 0; round < 50000; round++) {
		struct tt_selector selectors[MOST_EVENTS] = {0};
		size_t count = next_random(&seed) % (MOST_EVENTS + 1);
		uint64_t bits = next_random(&seed);
		uint64_t vacant = round % 3 ? 0x3f : (bits | bits >> 8) & 0xff;
		for (size_t i = 0; i < count; i++) {
			uint64_t dice = next_random(&seed);
			selectors[i].allowed =
				round % 2 ? family_15h[dice % TT_COUNT(family_15h)] : dice & 0xff;
			selectors[i].partner = round % 5 == 0 && next_random(&seed) % 3 == 0;
		}
		unsigned counters[MOST_EVENTS];
		bool placed = tt_place(selectors, count, vacant, counters);
		assert_int_equal(placed, can_be_placed(selectors, count, vacant));
		if (placed)
			assert_valid(selectors, count, vacant, counters);
		outcomes[placed]++;
	}
	assert_true(outcomes[0] > 5000 && outcomes[1] > 5000);
}

static void it_fills_the_largest_bank_along_one_chain(void **state)
{
	(void)state;
	struct tt_selector selectors[TT_BANK_SIZE_LIMIT] = {0};
	unsigned counters[TT_BANK_SIZE_LIMIT];
	for (unsigned i = 0; i < TT_BANK_SIZE_LIMIT; i++)
		selectors[i].allowed = UINT64_C(3) << i;
	assert_true(tt_place(selectors, TT_BANK_SIZE_LIMIT, UINT64_MAX, counters));
	assert_valid(selectors, TT_BANK_SIZE_LIMIT, UINT64_MAX, counters);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_succeeds_exactly_when_a_placement_exists),
		cmocka_unit_test(it_fills_the_largest_bank_along_one_chain),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
