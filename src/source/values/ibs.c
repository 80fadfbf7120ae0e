#include "source/values/ibs.h"

#include "kernel/files.h"

#define DEVICES "/sys/bus/event_source/devices/"

enum tt_ibs tt_ibs_unit(const struct perf_event_attr *attr)
{
	if (attr->type < PERF_TYPE_MAX)
		return TT_IBS_NONE;
	if (tt_file_number(DEVICES "ibs_op/type", -1) == attr->type)
		return TT_IBS_OP;
	return tt_file_number(DEVICES "ibs_fetch/type", -1) == attr->type ? TT_IBS_FETCH
									  : TT_IBS_NONE;
}

enum {
	OP_CONTROL,
	OP_RIP,
	OP_DATA,
	OP_DATA2,
	OP_DATA3,
	OP_LINEAR,
	OP_PHYSICAL,
	OP_TARGET,
	REGISTER_LIMIT,

	FETCH_CONTROL = 0,
	FETCH_LINEAR,
	FETCH_PHYSICAL,
};

#define BIT(number) (UINT64_C(1) << (number))
#define HAS_TARGET BIT(5) /* Among the capabilities. */
#define RETIRED_BRANCH BIT(37)
#define LOAD BIT(0)
#define STORE BIT(1)
#define CACHE_MISS BIT(7)
#define LINEAR_VALID BIT(17)
#define PHYSICAL_VALID BIT(18)
#define SPOILS_SOURCE (BIT(16) | BIT(21)) /* On some Zen 3 processors: erratum 1293. */
#define FETCH_VALID BIT(49)
#define FETCH_PHYSICAL_VALID BIT(52)

struct field {
	const char *key;
	uint8_t source, first, count; /* A count of 0 is a whole register, with an address. */
	/* It means something only if that register has one of these bits; 0 is always. */
	uint8_t judge;
	uint64_t needs;
};

static const struct field op_fields[] = {
	{"completion_to_retire", OP_DATA, 0, 16},
	{"tag_to_retire", OP_DATA, 16, 16},
	{"branch", OP_DATA, 37, 1},
	{"return", OP_DATA, 34, 1, OP_DATA, RETIRED_BRANCH},
	{"taken", OP_DATA, 35, 1, OP_DATA, RETIRED_BRANCH},
	{"mispredicted", OP_DATA, 36, 1, OP_DATA, RETIRED_BRANCH},
	{"branch_target", OP_TARGET, 0, 0, OP_DATA, RETIRED_BRANCH},
	{"load", OP_DATA3, 0, 1},
	{"store", OP_DATA3, 1, 1},
	{"l1_tlb_miss", OP_DATA3, 2, 1, OP_DATA3, LOAD | STORE},
	{"l2_tlb_miss", OP_DATA3, 3, 1, OP_DATA3, LOAD | STORE},
	{"l1_miss", OP_DATA3, 7, 1, OP_DATA3, LOAD | STORE},
	{"misaligned", OP_DATA3, 8, 1, OP_DATA3, LOAD | STORE},
	{"locked", OP_DATA3, 15, 1, OP_DATA3, LOAD | STORE},
	{"l2_miss", OP_DATA3, 20, 1, OP_DATA3, LOAD | STORE},
	{"miss_latency", OP_DATA3, 32, 16, OP_DATA3, LOAD},
	{"linear_address", OP_LINEAR, 0, 0, OP_DATA3, LINEAR_VALID},
	{"physical_address", OP_PHYSICAL, 0, 0, OP_DATA3, PHYSICAL_VALID},
	{0},
};

static const struct field fetch_fields[] = {
	{"fetch_latency", FETCH_CONTROL, 32, 16, FETCH_CONTROL, FETCH_VALID},
	{"completed", FETCH_CONTROL, 50, 1, FETCH_CONTROL, FETCH_VALID},
	{"icache_miss", FETCH_CONTROL, 51, 1, FETCH_CONTROL, FETCH_VALID},
	{"l1_tlb_miss", FETCH_CONTROL, 55, 1, FETCH_CONTROL, FETCH_VALID},
	{"l2_tlb_miss", FETCH_CONTROL, 56, 1, FETCH_CONTROL, FETCH_VALID},
	{"linear_address", FETCH_LINEAR, 0, 0, FETCH_CONTROL, FETCH_VALID},
	{"physical_address", FETCH_PHYSICAL, 0, 0, FETCH_CONTROL, FETCH_PHYSICAL_VALID},
	{0},
};

static void give_data_source(uint64_t data2, uint64_t data3, const struct tt_value_sink *sink)
{
	if (!(data3 & LOAD) || !(data3 & CACHE_MISS) || data3 & SPOILS_SOURCE)
		return;
	tt_give_number(sink, "data_source", TT_VALUE_UNSIGNED,
		       tt_bits(data2, 0, 3) | tt_bits(data2, 6, 2) << 3);
	tt_give_number(sink, "remote_node", TT_VALUE_UNSIGNED, tt_bits(data2, 4, 1));
}

void tt_ibs_decode(enum tt_ibs unit, struct tt_cursor raw, const struct tt_value_sink *sink)
{
	uint64_t registers[REGISTER_LIMIT] = {0};
	size_t limit = tt_cursor_u32(&raw) & HAS_TARGET ? REGISTER_LIMIT : OP_TARGET;
	size_t count = TT_MIN(limit, tt_cursor_left(&raw) / sizeof(uint64_t));
	for (size_t i = 0; i < count; i++)
		registers[i] = tt_cursor_u64(&raw);
	for (const struct field *at = unit == TT_IBS_OP ? op_fields : fetch_fields; at->key; at++) {
		if (at->source >= count || (at->needs && !(registers[at->judge] & at->needs)))
			continue;
		uint64_t word = registers[at->source];
		if (at->count)
			tt_give_number(sink, at->key, TT_VALUE_UNSIGNED,
				       tt_bits(word, at->first, at->count));
		else
			tt_give_number(sink, at->key, TT_VALUE_HEX, word);
	}
	if (unit == TT_IBS_OP)
		give_data_source(registers[OP_DATA2], registers[OP_DATA3], sink);
}
