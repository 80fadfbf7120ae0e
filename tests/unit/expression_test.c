#include "unit.h"

#include "row_text.h"
#include "unwind/expression.h"
#include "unwind/walk.h"

/* Register N holds 0x1000 * N + 11, and an address below 0x10000 holds its double. */
static bool read_register(void *context, unsigned reg, uint64_t *value)
{
	(void)context;
	assert_true(reg < TT_REGISTER_COUNT);
	*value = 0x1000 * reg + 11;
	return reg != 9;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *value)
{
	(void)context;
	assert_in_range(size, 1, 8);
	*value = 2 * address & UINT64_MAX >> (64 - 8 * size);
	return address < 0x10000;
}

static bool evaluate(const char *hex, uint8_t word_size, const uint64_t *cfa, uint64_t *result)
{
	uint8_t bytes[64];
	struct tt_place place = {.kind = TT_PLACE_IS_EXPRESSION,
				 .expression_length = (uint32_t)parse_hex(hex, bytes),
				 .expression = bytes};
	struct tt_expression_frame frame = {read_register, read_memory, NULL, word_size};
	return tt_expression_evaluate(&place, &frame, cfa, result);
}

TEST(operations_give_their_values)
{
	static const struct {
		const char *hex;
		int64_t value;
	} cases[] = {
		{"77 08 80 00 3f 1a 3b 2a 33 24 22", 0x700b + 8 + 8}, /* The PLT's rule. */
		{"77 78 06 23 08", 2 * 0x7003 + 8},
		{"77 00 94 01", 0x16},
		{"92 20 01", 0x2000c},
		{"53", 0x300b},
		{"08 ff", 255},
		{"09 ff", -1},
		{"0f 0101010101010101", 0x0101010101010101},
		{"10 80 01 11 7f 22", 127},
		{"31 32 33 17 1c 1c", 4}, /* rot gives 3 1 2 */
		{"31 35 16 1c", 4},
		{"31 35 14 1c 1e", 4},
		{"37 31 32 15 02", 7},
		{"33 12 1e 31 13", 9},
		{"11 79 32 1b", -3},
		{"37 34 1d", 3},
		{"11 78 31 26", -4},
		{"11 78 08 3f 25", 1},
		{"31 08 40 24", 0},
		{"11 78 19 1f 20", 7},
		{"35 33 27 38 21", 14},
		{"11 7f 30 2d", 1},
		{"11 7f 30 2b", 0},
		{"31 08 3f 24 11 7f 1b", INT64_MIN},
	};
	for (size_t i = 0; i < TT_COUNT(cases); i++) {
		uint64_t result = 0;
		assert_true(evaluate(cases[i].hex, 8, NULL, &result));
		assert_int_equal(result, cases[i].value);
	}
}

TEST(branches_skip_and_loop)
{
	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		skip(); /* The distances below are little-endian. */
	uint64_t result = 0;
	assert_true(evaluate("35 2f 0100 36", 8, NULL, &result));
	assert_int_equal(result, 5);
	assert_true(evaluate("35 31 1c 12 28 faff", 8, NULL, &result));
	assert_int_equal(result, 0);
}

TEST(the_cfa_starts_the_stack)
{
	uint64_t cfa = 100, result = 0;
	assert_true(evaluate("38 1c", 8, &cfa, &result));
	assert_int_equal(result, 92);
}

TEST(arithmetic_wraps_at_the_word)
{
	uint64_t result = 0;
	assert_true(evaluate("30 31 1c", 4, NULL, &result));
	assert_int_equal(result, UINT32_MAX);
	assert_true(evaluate("30 31 1c 30 2d", 4, NULL, &result));
	assert_int_equal(result, 1);
}

TEST(an_empty_expression_loads_a_slot)
{
	struct tt_place place = {.kind = TT_PLACE_IS_EXPRESSION, .reg = 7, .loaded = {-11, 8}};
	struct tt_expression_frame frame = {read_register, read_memory, NULL, 8};
	uint64_t result = 0;
	assert_true(tt_expression_evaluate(&place, &frame, NULL, &result));
	assert_int_equal(result, 0xe008);
	place.reg = 16;
	assert_false(tt_expression_evaluate(&place, &frame, NULL, &result));
}

TEST(faults_are_refused)
{
	static const char *const cases[] = {
		"96",	      "31 22",	  "31 30 1b",	"31 30 1d", "79 00",
		"80 00 06",   "92 21 00", "31 94 09",	"0c 01",    "31 2f 0101",
		"31 15 01",   "31 31 ff", "31 2f fdff", /* Never ends. */
		"31 2f fcff",				/* Overflows the stack. */
	};
	uint64_t result;
	for (size_t i = 0; i < TT_COUNT(cases); i++)
		if (evaluate(cases[i], 8, NULL, &result))
			fail_msg("%s was accepted", cases[i]);
}

TEST(random_expressions_stay_within_the_word)
{
	uint64_t seed = 1;
	unsigned accepted = 0;
	for (unsigned round = 0; round < 100000; round++) {
		uint32_t length = 1 + (uint32_t)(next_random(&seed) % 8);
		TT_AUTO_FREE uint8_t *bytes = malloc(length);
		for (size_t i = 0; i < length; i++)
			bytes[i] = (uint8_t)(next_random(&seed) % (round % 4 ? 0x38 : 0x100));
		struct tt_place place = {.expression_length = length, .expression = bytes};
		struct tt_expression_frame frame = {read_register, read_memory, NULL,
						    round % 3 ? 8 : 4};
		uint64_t cfa = UINT64_C(1) << 63, result;
		if (!tt_expression_evaluate(&place, &frame, &cfa, &result))
			continue;
		accepted++;
		assert_true(frame.word_size == 8 || result <= UINT32_MAX);
	}
	assert_true(accepted > 1000);
}

TEST(a_load_of_an_odd_size_fails_and_does_not_give_zero)
{
	const uint8_t bytes[8] = {1, 1, 1, 1, 1, 1, 1, 1};
	const struct tt_window window = {0x1000, bytes, sizeof(bytes)};
	uint64_t value;
	for (size_t size = 1; size <= sizeof(bytes); size++)
		assert_int_equal(tt_window_read(&window, 0x1000, size, &value),
				 tt_count_bits(size) == 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operations_give_their_values),
		cmocka_unit_test(branches_skip_and_loop),
		cmocka_unit_test(the_cfa_starts_the_stack),
		cmocka_unit_test(arithmetic_wraps_at_the_word),
		cmocka_unit_test(an_empty_expression_loads_a_slot),
		cmocka_unit_test(faults_are_refused),
		cmocka_unit_test(a_load_of_an_odd_size_fails_and_does_not_give_zero),
		cmocka_unit_test(random_expressions_stay_within_the_word),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
