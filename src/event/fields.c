#include "event/fields.h"

#include <string.h>

#define EVENT_8 TT_BITS(0, 7)
#define EVENT_12 (EVENT_8 | TT_BITS(32, 35))
#define UMASK_8 TT_BITS(8, 15)
#define ZEN_SLICES TT_BITS(48, 51)
#define ZEN_THREADS TT_BITS(56, 63)
#define ZEN3_CORE TT_BITS(42, 44)
#define ZEN3_ALL_SLICES TT_BITS(46, 46)
#define ZEN3_ALL_CORES TT_BITS(47, 47)
#define ZEN3_SLICE TT_BITS(48, 50)
#define ZEN3_THREADS TT_BITS(56, 57)

#define CORE_FIELDS(event)                                                       \
	{"cmask", TT_BITS(24, 31)}, {"edge", TT_BITS(18, 18)}, {"event", event}, \
		{"inv", TT_BITS(23, 23)}, {"umask", UMASK_8},                    \
	{                                                                        \
		0                                                                \
	}

static const struct tt_field narrow_core[] = {CORE_FIELDS(EVENT_8)};
static const struct tt_field wide_core[] = {CORE_FIELDS(EVENT_12)};
static const struct tt_field northbridge_or_l2[] = {{"event", EVENT_12}, {"umask", UMASK_8}, {0}};
static const struct tt_field fabric[] = {
	{"event", EVENT_12 | TT_BITS(59, 60)}, {"umask", UMASK_8}, {0}};
static const struct tt_field fabric_v2[] = {
	{"event", EVENT_8 | TT_BITS(32, 37)}, {"umask", UMASK_8 | TT_BITS(24, 27)}, {0}};
static const struct tt_field zen_l3[] = {
	{"event", EVENT_8},
	{"slicemask", ZEN_SLICES},
	{"threadmask", ZEN_THREADS},
	{"umask", UMASK_8},
	{0},
};
static const struct tt_field zen3_l3[] = {
	{"coreid", ZEN3_CORE},
	{"enallcores", ZEN3_ALL_CORES},
	{"enallslices", ZEN3_ALL_SLICES},
	{"event", EVENT_8},
	{"sliceid", ZEN3_SLICE},
	{"threadmask", ZEN3_THREADS},
	{"umask", UMASK_8},
	{0},
};

const struct tt_field *tt_bank_fields(const struct tt_processor *processor, enum tt_bank_kind kind)
{
	unsigned family = processor->family;
	if (kind == TT_BANK_CORE)
		return processor->vendor == TT_VENDOR_AMD && family >= TT_FAMILY_K10 ? wide_core
										     : narrow_core;
	if (kind == TT_BANK_L3)
		return family >= TT_FAMILY_ZEN3 ? zen3_l3 : zen_l3;
	if (kind == TT_BANK_L2 || family < TT_FAMILY_ZEN)
		return northbridge_or_l2;
	return processor->cpuid.perfmon_v2 & 1 ? fabric_v2 : fabric;
}

uint64_t tt_fields_mask(const struct tt_field *fields, const char *name)
{
	uint64_t mask = 0;
	for (; fields->name; fields++)
		if (!name || !strcmp(fields->name, name))
			mask |= fields->mask;
	return mask;
}

uint64_t tt_l3_completed(const struct tt_processor *processor, uint64_t config)
{
	if (processor->family < TT_FAMILY_ZEN3)
		return config | (config & ZEN_SLICES ? 0 : ZEN_SLICES) |
		       (config & ZEN_THREADS ? 0 : ZEN_THREADS);
	/* Core 0 and slice 0 look like no choice, so the thread mask says that one was made. */
	if (config & ZEN3_THREADS)
		return config;
	return config | ZEN3_THREADS | (config & ZEN3_CORE ? 0 : ZEN3_ALL_CORES) |
	       (config & ZEN3_SLICE ? 0 : ZEN3_ALL_SLICES);
}
