/* Lists of events. The first byte chooses a made-up machine, and the rest is the list. */
#include <limits.h>

#include "event/selector.h"
#include "event/system.h"
#include "fuzz/harness.h"
#include "unit/made_up_sys.h"

enum {
	ALL_BANKS = 1 << 23 | 1 << 24 | 1 << 28
};

static const char *const trees[] = {"amd", "intel", "arm"};
static const struct tt_cpuid processors[] = {
	{"AuthenticAMD", .signature = 0x100f42},
	{"AuthenticAMD", .signature = 0x600f12, .extended_features = ALL_BANKS},
	{"AuthenticAMD", .signature = 0x830f10, .extended_features = ALL_BANKS},
	{"AuthenticAMD", .signature = 0xa10f11, .extended_features = ALL_BANKS, .perfmon_v2 = 1,
	 .bank_sizes = 16 << 10 | 6},
	{"GenuineIntel", .signature = 0x506e3, .architectural = 0x07300404},
};

static void select_registers(const struct tt_processor *processor, const tt_events *events)
{
	struct tt_selector selector;
	tt_vector_each(event, events)
		if (tt_event_needs_bank(event) &&
		    fuzz_succeeds(tt_selector_for(processor, event, &selector)))
			REQUIRE(selector.bank < TT_BANK_KINDS && selector.allowed);
}

void fuzz_events(struct tt_cursor input)
{
	static bool made;
	REQUIRE(made || (made = make_up_sys(fuzz_scratch())));
	size_t machine = tt_cursor_u8(&input) % (TT_COUNT(trees) + TT_COUNT(processors));
	TT_AUTO_FREE char *text = strndup((const char *)input.at ?: "", tt_cursor_left(&input));
	char root[PATH_MAX];
	snprintf(root, sizeof(root), "%s/%s", fuzz_scratch(),
		 trees[machine < TT_COUNT(trees) ? machine : 0]);
	TT_AUTO_SYSTEM system = {.root = root};
	struct tt_processor processor;
	if (machine >= TT_COUNT(trees)) {
		processor = tt_processor_describe(&processors[machine - TT_COUNT(trees)]);
		system.processor = &processor;
	}
	TT_CLEANUP(tt_events_free) tt_events events = {0};
	bool parsed = fuzz_succeeds(tt_events_parse_on(&system, text, &events));
	REQUIRE(parsed == (events.count > 0) && events.count <= TT_EVENT_COUNT_LIMIT);
	tt_vector_each(event, &events) {
		REQUIRE(*event->name && event->unit);
		fuzz_accept();
	}
	if (system.processor)
		select_registers(&processor, &events);
}
