/* The quick ways of sorting, printing numbers and passing records give what the plain ones do. */
#include "unit.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/map.h"
#include "base/sort.h"
#include "export/printer.h"
#include "recorder/relay.h"

static void sorts_whole_items_by_key(void **state)
{
	(void)state;
	static struct {
		uint64_t key, origin, padding[3];
	} items[5000];
	static const uint64_t masks[] = {UINT64_MAX, 0xff00ff00000000, 7, 0};
	for (size_t count = 0, turn = 0; count < TT_COUNT(items); count += 211, turn++) {
		uint64_t mask = masks[turn % TT_COUNT(masks)];
		for (size_t i = 0; i < count; i++) {
			items[i].key = tt_hash_u64(i) & mask;
			items[i].origin = i;
		}
		tt_sort_by_key(items, count, sizeof(*items));
		bool seen[TT_COUNT(items)] = {0};
		for (size_t i = 0; i < count; i++) {
			assert_true(!i || items[i - 1].key <= items[i].key);
			assert_int_equal(items[i].key, tt_hash_u64(items[i].origin) & mask);
			assert_false(seen[items[i].origin]);
			seen[items[i].origin] = true;
		}
	}
}

static void prints_numbers_as_printf_does(void **state)
{
	(void)state;
	TT_CLEANUP(tt_printer_free) struct tt_printer printer = {0};
	for (uint64_t i = 0; i < 200000; i++) {
		uint64_t number = i < 20000 ? i : tt_hash_u64(i) >> i % 64;
		int width = 1 + (int)(i % 11);
		char expected[32];
		int length = snprintf(expected, sizeof(expected), "%0*" PRIu64, width, number);
		printer.at = printer.start;
		tt_print_padded(&printer, number, (size_t)width);
		assert_int_equal(printer.at - printer.start, length);
		assert_memory_equal(printer.start, expected, (size_t)length);
	}
}

struct receiver {
	uint64_t count, wrong, failing;
};

static struct tt_error *receive(void *context, const struct tt_record *record)
{
	struct receiver *receiver = context;
	if (receiver->count == receiver->failing)
		return tt_errorf(TT_ERR_LIMIT, "enough");
	struct tt_cursor chain = record->sample.chain;
	receiver->wrong += record->time != receiver->count || tt_cursor_u64(&chain) != record->time;
	receiver->count++;
	return NULL;
}

static struct tt_error *relay_samples(struct receiver *receiver, uint64_t count)
{
	static const struct perf_event_attr attr;
	TT_CLEANUP(tt_relay_free) struct tt_relay relay = {{receive, receiver}};
	for (uint64_t time = 0; time < count; time++) {
		struct tt_record record = {
			.kind = TT_RECORD_SAMPLE,
			.time = time,
			.sample = {.attr = &attr, .chain = tt_cursor_over(&time, sizeof(time))}};
		TT_TRY(tt_relay_pass(&relay, &record));
	}
	return tt_relay_drain(&relay);
}

static void relays_copies_in_order_until_the_sink_fails(void **state)
{
	(void)state;
	static const uint64_t total = 30000, failings[] = {10, 5000, 29999, UINT64_MAX};
	for (size_t i = 0; i < TT_COUNT(failings); i++) {
		struct receiver receiver = {.failing = failings[i]};
		struct tt_error *error = relay_samples(&receiver, total);
		assert_int_equal(error != NULL, failings[i] < total);
		tt_error_free(error);
		assert_int_equal(receiver.count, TT_MIN(failings[i], total));
		assert_int_equal(receiver.wrong, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorts_whole_items_by_key),
		cmocka_unit_test(prints_numbers_as_printf_does),
		cmocka_unit_test(relays_copies_in_order_until_the_sink_fails),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
