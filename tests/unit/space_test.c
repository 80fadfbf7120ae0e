#include "unit.h"

#include "base/map.h"
#include "process/space.h"
#include "source/gearbox.h"
#include "source/sizing.h"

TEST(later_mappings_replace_what_they_overlap)
{
	enum {
		PAGES = 64
	};
	uint32_t expected[PAGES];
	memset(expected, 0xff, sizeof(expected));
	struct tt_space space = {0};
	uint64_t seed = 3;
	for (uint32_t binary = 0; binary < 2000; binary++) {
		uint64_t start = next_random(&seed) % (PAGES - 8);
		uint64_t end = start + 1 + next_random(&seed) % 8;
		uint64_t generation = space.generation;
		assert_true(tt_space_map(&space, (struct tt_mapping){start, end, 0, binary}));
		bool replaced = false;
		for (uint64_t page = start; page < end; page++) {
			replaced |= expected[page] != TT_NONE;
			expected[page] = binary;
		}
		assert_int_equal(space.generation != generation, replaced);
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct tt_mapping *found = tt_space_find(&space, page);
			assert_int_equal(found ? found->binary : TT_NONE, expected[page]);
		}
	}
	tt_vector_free(&space.mappings);
}

TEST(the_copy_shrinks_only_when_the_ring_cannot_grow)
{
	struct tt_sizes sizes;
	assert_true(tt_sizes_choose(999, 4500 * TT_KIB, 0, &sizes));
	assert_int_equal(sizes.ring, 2 * TT_MIB);
	assert_int_equal(sizes.stack_copy, 65024);
	assert_true(tt_sizes_choose(10000, 4500 * TT_KIB, 0, &sizes));
	assert_int_equal(sizes.ring, 4 * TT_MIB);
	assert_int_equal(sizes.stack_copy, 32256);
	assert_true(tt_sizes_choose(999, 512 * TT_KIB, 0, &sizes));
	assert_int_equal(sizes.ring, 512 * TT_KIB);
	assert_int_equal(sizes.stack_copy, 32256);
	assert_false(tt_sizes_choose(999, 32 * TT_KIB, 0, &sizes));
}

TEST(longer_batches_keep_the_room_for_a_stall_and_respect_the_limit)
{
	struct tt_sizes usual;
	assert_true(tt_sizes_choose(999, 4500 * TT_KIB, 0, &usual));
	struct tt_sizes sizes = usual;
	tt_sizes_lengthen_batches(3 * TT_MIB, &sizes);
	assert_int_equal(sizes.ring, usual.ring);
	assert_int_equal(sizes.watermark, usual.watermark);
	tt_sizes_lengthen_batches(4500 * TT_KIB, &sizes);
	assert_int_equal(sizes.ring, 4 * TT_MIB);
	assert_int_equal(sizes.ring - sizes.watermark, usual.ring - usual.watermark);
}

TEST(the_small_copy_is_given_up_at_once_and_retried_ever_later)
{
	struct tt_gearbox gearbox = {0};
	uint64_t now = TT_SECOND;
	assert_false(tt_gearbox_choose(&gearbox, 100, now));
	assert_true(tt_gearbox_choose(&gearbox, 100, now += 100 * TT_MILLISECOND));
	assert_false(tt_gearbox_choose(&gearbox, TT_SMALL_COPY + 1, now));
	assert_false(tt_gearbox_choose(&gearbox, 100, now += 799 * TT_MILLISECOND));
	assert_true(tt_gearbox_choose(&gearbox, TT_SMALL_COPY, now + TT_MILLISECOND));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(later_mappings_replace_what_they_overlap),
		cmocka_unit_test(longer_batches_keep_the_room_for_a_stall_and_respect_the_limit),
		cmocka_unit_test(the_small_copy_is_given_up_at_once_and_retried_ever_later),
		cmocka_unit_test(the_copy_shrinks_only_when_the_ring_cannot_grow),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
