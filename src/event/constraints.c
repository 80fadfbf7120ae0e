/* Which of a core's counters can count an event. */
#include "event/fields.h"
#include "event/selector.h"

#define COUNTERS TT_BITS

static const struct {
	unsigned first, last;
	uint64_t counters;
} bulldozer_exceptions[] = {
	{0x003, 0x003, COUNTERS(3, 3)}, {0x00b, 0x00b, COUNTERS(3, 3)},
	{0x00d, 0x00d, COUNTERS(3, 3)}, {0x023, 0x023, COUNTERS(0, 2)},
	{0x02d, 0x02d, COUNTERS(3, 3)}, {0x02e, 0x02e, COUNTERS(0, 0) | COUNTERS(3, 3)},
	{0x043, 0x043, COUNTERS(0, 2)}, {0x045, 0x046, COUNTERS(0, 2)},
	{0x054, 0x055, COUNTERS(0, 2)}, {0x08f, 0x08f, COUNTERS(0, 0)},
	{0x0db, 0x0df, COUNTERS(0, 5)}, {0x187, 0x188, COUNTERS(0, 0)},
	{0x1c0, 0x1c0, COUNTERS(3, 5)}, {0x1d6, 0x1d6, COUNTERS(0, 5)},
	{0x1d8, 0x1d8, COUNTERS(0, 5)},
};

static uint64_t bulldozer_counters(unsigned code, unsigned mask)
{
	bool several = tt_count_bits(mask) > 1;
	if ((code == 0x000 && mask & 0x0f && mask & 0xf0) || (code == 0x004 && several))
		return COUNTERS(3, 3);
	if (code == 0x031)
		return several ? 0 : COUNTERS(0, 2);
	for (size_t i = 0; i < TT_COUNT(bulldozer_exceptions); i++)
		if (code >= bulldozer_exceptions[i].first && code <= bulldozer_exceptions[i].last)
			return bulldozer_exceptions[i].counters;
	unsigned unit = code >> 4 & 0xf;
	if (unit <= 0x1)
		return COUNTERS(3, 5);
	if (unit <= 0x5 || unit == 0xc)
		return COUNTERS(0, 5);
	return unit <= 0x9 || unit == 0xd ? COUNTERS(0, 2) : 0;
}

bool tt_core_event_is_paired(const struct tt_processor *processor, unsigned code)
{
	return processor->vendor == TT_VENDOR_AMD && processor->family >= TT_FAMILY_ZEN &&
	       code == 0x003;
}

bool tt_core_event_is_of_node(const struct tt_processor *processor, unsigned code)
{
	return processor->vendor == TT_VENDOR_AMD && processor->family < TT_FAMILY_ZEN &&
	       (code & 0xff) >= 0xe0;
}

uint64_t tt_core_counters_for(const struct tt_processor *processor, unsigned code, unsigned mask)
{
	uint64_t all = tt_bank_counters(&processor->banks[TT_BANK_CORE]);
	if (tt_core_event_is_paired(processor, code))
		return all >> 1 & UINT64_C(0x5555555555555555);
	if (processor->vendor == TT_VENDOR_AMD && processor->family == TT_FAMILY_BULLDOZER)
		return all & bulldozer_counters(code, mask);
	if (tt_core_event_is_of_node(processor, code) && processor->banks[TT_BANK_NORTHBRIDGE].size)
		return 0;
	return all;
}
