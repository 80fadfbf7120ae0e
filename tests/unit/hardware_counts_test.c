/* The logic of hardware counters, against made-up pages and readings. */
#include "count/set.h"
#include "unit.h"

static struct perf_event_mmap_page page;
static bool reschedules;

static uint64_t fake_counter(uint32_t index)
{
	if (reschedules) {
		reschedules = false;
		page.lock += 2;
		page.index = 2;
		page.offset = 5000;
	}
	return index == 1 ? 0xffffffffff00 : 7;
}

static uint64_t fake_cycles(void)
{
	return 400;
}

TEST(a_register_is_read_by_the_page_protocol)
{
	page = (struct perf_event_mmap_page){.index = 1, .offset = 1000, .pmc_width = 48};
	struct tt_reading reading = {0};
	assert_false(tt_page_read(&page, fake_counter, fake_cycles, &reading));
	page.cap_user_rdpmc = 1;
	assert_true(tt_page_read(&page, fake_counter, fake_cycles, &reading));
	assert_int_equal(reading.raw, 1000 - 256);
	reschedules = true;
	assert_true(tt_page_read(&page, fake_counter, fake_cycles, &reading));
	assert_int_equal(reading.raw, 5007);

	page.time_enabled = 90;
	page.time_running = 30;
	assert_false(tt_page_read(&page, fake_counter, fake_cycles, &reading));
	page.cap_user_time = 1;
	page.time_mult = 4;
	page.time_shift = 3;
	page.time_offset = (uint64_t)-190;
	assert_true(tt_page_read(&page, fake_counter, fake_cycles, &reading));
	assert_int_equal(reading.enabled, 100);
	assert_int_equal(reading.running, 40);
	page.index = 0;
	assert_false(tt_page_read(&page, fake_counter, fake_cycles, &reading));
}

TEST(scaling_does_not_overflow)
{
	uint64_t big = UINT64_C(1) << 60;
	assert_int_equal(tt_reading_scaled((struct tt_reading){big, 3 * big, big}), 3 * big);
	assert_int_equal(tt_reading_scaled((struct tt_reading){big, big, 1}), UINT64_MAX);
}

TEST(core_types_add_up_without_scaling)
{
	struct tt_reading sum = {700, 100, 70};
	tt_reading_add_core_type(&sum, (struct tt_reading){100, 101, 31});
	assert_int_equal(tt_reading_scaled(sum), 800);
	sum = (struct tt_reading){350, 100, 35};
	tt_reading_add_core_type(&sum, (struct tt_reading){50, 100, 15});
	assert_int_equal(tt_reading_scaled(sum), 800);
}

TEST(a_scaled_count_never_falls_and_an_idle_one_is_no_zero)
{
	struct tt_slot slot = {.info.name = "cycles"};
	struct tt_counters set = {.quick_reader = TT_NO_READER,
				  .slots = {&slot, 1, 1},
				  .target.opener = tt_caller_identify()};
	uint64_t value;
	struct tt_count count;
	assert_ok(tt_counters_enable(&set));
	slot.reading = (struct tt_reading){0, 50, 0};
	TT_CLEANUP(tt_error_freep) struct tt_error *error = tt_counters_read(&set, &value);
	assert_non_null(error);
	assert_ok(tt_counters_read_counts(&set, &count));
	assert_int_equal(count.state, TT_COUNT_NOT_COUNTED);
	slot.reading = (struct tt_reading){100, 100, 10};
	assert_ok(tt_counters_read(&set, &value));
	assert_int_equal(value, 1000);
	slot.reading = (struct tt_reading){101, 120, 30};
	assert_ok(tt_counters_read_counts(&set, &count));
	assert_int_equal(count.value, 1000);
	assert_int_equal(count.running, 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_register_is_read_by_the_page_protocol),
		cmocka_unit_test(scaling_does_not_overflow),
		cmocka_unit_test(core_types_add_up_without_scaling),
		cmocka_unit_test(a_scaled_count_never_falls_and_an_idle_one_is_no_zero),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
