#include "unit.h"

#include <string.h>
#include <ticktally/text.h>

TEST(only_well_formed_characters_decode)
{
	uint32_t code = 0;
	assert_int_equal(tt_text_decode("\xf0\x9f\x98\x80!", &code), 4);
	assert_int_equal(code, 0x1f600);
	const char *const malformed[] = {
		"",	    "\x80", "\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80",
		"\xe2\x82", "\xff"};
	for (size_t i = 0; i < TT_COUNT(malformed); i++)
		assert_int_equal(tt_text_decode(malformed[i], &code), 0);
}

TEST(a_short_buffer_ends_between_characters)
{
	char buffer[7];
	assert_int_equal(tt_text_escape(buffer, sizeof(buffer), "a\néz"), 8);
	assert_string_equal(buffer, "a\\x0a");
}

TEST(any_bytes_escape_to_safe_text)
{
	uint64_t seed = 1;
	for (int round = 0; round < 20000; round++) {
		char text[9] = {0};
		char escaped[4 * sizeof(text)];
		for (size_t i = 0; i + 1 < sizeof(text); i++)
			text[i] = (char)next_random(&seed);
		size_t length = tt_text_escape(escaped, sizeof(escaped), text);
		assert_int_equal(strlen(escaped), length);
		assert_int_equal(tt_text_safe_length(escaped), length);
		assert_memory_equal(escaped, text, tt_text_safe_length(text));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_well_formed_characters_decode),
		cmocka_unit_test(a_short_buffer_ends_between_characters),
		cmocka_unit_test(any_bytes_escape_to_safe_text),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
