#include "unit.h"

#include "process/loads.h"
#include "symbol/jit_timeline.h"

enum {
	ADDRESSES = 37
};

static struct tt_profile *jit_profile(void)
{
	struct tt_profile *profile = tt_profile_new();
	for (uint32_t module = 1; module <= 2; module++) {
		assert_true(tt_vector_push(&profile->modules, (struct tt_module){TT_MODULE_JIT}));
		for (uint64_t address = ADDRESSES; address--;)
			assert_int_not_equal(tt_profile_frame(profile, module, address), TT_NONE);
	}
	return profile;
}

static uint32_t latest_load(const struct tt_profile *profile, uint32_t index, uint64_t microseconds)
{
	const struct tt_frame *frame = &profile->frames.items[index];
	uint32_t latest = TT_NONE;
	tt_vector_each(load, &profile->jit_loads)
		if (load->module == frame->module && frame->address - load->start < load->size &&
		    load->time <= microseconds * TT_MICROSECOND)
			latest = (uint32_t)(load - profile->jit_loads.items);
	return latest;
}

TEST(the_timeline_agrees_with_a_plain_search)
{
	struct tt_profile *profile = jit_profile();
	uint64_t seed = 5;
	for (uint32_t i = 0; i < 200; i++) {
		struct tt_jit_load load = {.module = 1 + i % 2};
		load.time = next_random(&seed) % 100 * TT_MICROSECOND;
		load.start = next_random(&seed) % ADDRESSES;
		load.size = (uint32_t)(next_random(&seed) % 20);
		assert_true(tt_vector_push(&profile->jit_loads, load));
	}
	struct tt_timeline *timeline = tt_timeline_new(profile);
	for (uint32_t frame = 0; frame < profile->frames.count; frame++)
		for (uint64_t time = 0; time <= 100; time++) {
			struct tt_era era = {0, 1000};
			uint32_t load = tt_timeline_find(timeline, frame, time, &era);
			assert_in_range(time, era.first, era.last);
			assert_int_equal(load, latest_load(profile, frame, era.first));
			assert_int_equal(load, latest_load(profile, frame, era.last));
		}
	tt_timeline_free(timeline);
	tt_profile_close(profile);
}

#define WIDE(low) low, 0
/* The times, addresses and texts suit a little-endian machine. */
// clang-format off
static const uint32_t dump[] = {
	0x4a695444, 1, 40, 62, 0xdeadbeef, 7, WIDE(0), WIDE(0),
	2, 52, WIDE(1), WIDE(8), WIDE(1), WIDE(8 + 64 + 2), 33, 0, 's',
	0, 60, WIDE(1), 7, 7, WIDE(8), WIDE(8), WIDE(4), WIDE(1), 'f',
	9, 16, WIDE(1),
	1, 64, WIDE(2), 7, 7, WIDE(20), WIDE(8), WIDE(20), WIDE(4), WIDE(1),
};
// clang-format on

static struct tt_error *list(struct tt_profile *profile, const void *bytes, size_t size)
{
	uint64_t hits[] = {9, 21};
	profile->jit_loads.count = profile->jit_lines.count = 0;
	return tt_list_dump_bytes(&(struct tt_listing){profile, 1, {hits, 2}},
				  tt_cursor_over(bytes, size));
}

TEST(a_move_takes_the_name_and_lines_along)
{
	struct tt_profile *profile = jit_profile();
	assert_ok(list(profile, dump, sizeof(dump)));
	const struct tt_jit_load *loads = profile->jit_loads.items;
	assert_int_equal(profile->jit_loads.count, 3);
	assert_int_equal(loads[1].name, 0);
	assert_string_equal(tt_profile_text(profile, loads[2].name), "f");
	assert_int_equal(loads[2].start, 20);
	assert_int_equal(loads[2].line_count, 1);
	assert_int_equal(profile->jit_lines.items[loads[2].first_line].offset, 2);
	assert_int_equal(profile->jit_lines.items[loads[2].first_line].line, 33);
	tt_profile_close(profile);
}

TEST(a_path_that_node_garbled_is_restored)
{
	// clang-format off
	static const struct {
		uint32_t start[18];
		struct __attribute__((packed)) {
			uint64_t address;
			uint32_t line, column;
			char file[20];
		} lines[2];
		uint32_t load[14];
		char name[32];
	} garbled = {
		{0x4a695444, 1, 40, 62, 0xdeadbeef, 7, WIDE(0), WIDE(0), 2, 104, WIDE(1), WIDE(8), WIDE(2)},
		{{72, 5, 0, "`\2\0\0\0\0\0\0garbage!.js"}, {74, 6, 0, "`\2\0\0\0\0\0\0garbage!.ts"}},
		{0, 88, WIDE(1), 7, 7, WIDE(8), WIDE(8), WIDE(4), WIDE(1)},
		"JS:*f /my scripts/work.js:5:1",
	};
	// clang-format on
	struct tt_profile *profile = jit_profile();
	assert_ok(list(profile, &garbled, sizeof(garbled)));
	const struct tt_jit_line *lines = profile->jit_lines.items;
	assert_int_equal(profile->jit_lines.count, 2);
	assert_string_equal(tt_profile_text(profile, lines[0].file), "/my scripts/work.js");
	assert_int_equal(lines[1].file, 0);
	tt_profile_close(profile);
}

TEST(damaged_dumps_give_only_sound_loads)
{
	struct tt_profile *profile = jit_profile();
	uint64_t seed = 9;
	for (int round = 0; round < 20000; round++) {
		size_t size = sizeof(dump) - (round % 2 ? next_random(&seed) % sizeof(dump) : 0);
		uint8_t *bytes = memcpy(malloc(size), dump, size);
		for (int i = round % 4; i--;)
			bytes[next_random(&seed) % size] = (uint8_t)next_random(&seed);
		tt_error_free(list(profile, bytes, size));
		free(bytes);
		tt_vector_each(load, &profile->jit_loads) {
			assert_in_range(load->name, 0, profile->strings.count - 1);
			assert_in_range(load->first_line + load->line_count, 0,
					profile->jit_lines.count);
		}
	}
	tt_profile_close(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_timeline_agrees_with_a_plain_search),
		cmocka_unit_test(a_move_takes_the_name_and_lines_along),
		cmocka_unit_test(a_path_that_node_garbled_is_restored),
		cmocka_unit_test(damaged_dumps_give_only_sound_loads),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
