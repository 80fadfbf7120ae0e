#include "unit.h"

#include <errno.h>

#include "base/cursor.h"
#include "base/map.h"
#include "base/vector.h"

TEST(map_agrees_with_an_array)
{
	enum {
		KEYS = 500
	};
	uint32_t expected[KEYS];
	memset(expected, 0xff, sizeof(expected));
	struct tt_map map = {0};
	uint64_t seed = 1;
	for (uint32_t step = 0; step < 50000; step++) {
		uint64_t key = next_random(&seed) % KEYS;
		assert_int_equal(tt_map_get(&map, key << 12), expected[key]);
		expected[key] = next_random(&seed) % 3 ? step : TT_NONE;
		if (expected[key] == TT_NONE)
			tt_map_remove(&map, key << 12);
		else
			assert_true(tt_map_put(&map, key << 12, step));
	}
	tt_map_free(&map);
}

TEST(vector_extends_with_zeros)
{
	TT_AUTO_VECTOR(int) numbers = {0};
	assert_true(tt_vector_push(&numbers, 7));
	assert_true(tt_vector_extend(&numbers, 1000));
	int sum = 0;
	tt_vector_each(number, &numbers)
		sum += *number;
	assert_int_equal(sum, 7);
	assert_int_equal(numbers.count, 1000);
}

TEST(cursor_stops_at_the_end)
{
	const uint8_t bytes[] = {0xe5, 0x8e, 0x26, 0x7f, 'a', 0, 0x80};
	struct tt_cursor cursor = tt_cursor_over(bytes, sizeof(bytes));
	assert_int_equal(tt_cursor_uleb(&cursor), 624485);
	assert_int_equal(tt_cursor_sleb(&cursor), -1);
	assert_string_equal(tt_cursor_string(&cursor), "a");
	assert_false(cursor.failed);
	assert_int_equal(tt_cursor_uleb(&cursor), 0);
	assert_true(cursor.failed);
	assert_int_equal(tt_cursor_u64(&cursor), 0);
}

TEST(full_disk_brings_its_remedy)
{
	struct tt_error *error = tt_error_system(ENOSPC, "cannot write %s", "x");
	assert_string_equal(tt_error_cause(error), "cannot write x: No space left on device");
	assert_non_null(strstr(tt_error_remedy(error), "free some space"));
	tt_error_free(error);
}

TEST(options_may_be_older_or_newer)
{
	size_t ours[3];
	size_t theirs[4] = {2 * sizeof(size_t), 5, 6, 7};
	assert_ok(tt_opts_copy(ours, sizeof(ours), theirs));
	assert_int_equal(ours[1], 5);
	assert_int_equal(ours[2], 0);
	theirs[0] = sizeof(theirs);
	struct tt_error *error = tt_opts_copy(ours, sizeof(ours), theirs);
	assert_int_equal(tt_error_kind(error), TT_ERR_UNSUPPORTED);
	tt_error_free(error);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(vector_extends_with_zeros),
		cmocka_unit_test(cursor_stops_at_the_end),
		cmocka_unit_test(full_disk_brings_its_remedy),
		cmocka_unit_test(options_may_be_older_or_newer),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
