#include "source/values/hardware.h"

#include "source/perf_record.h"

static struct perf_branch_entry take_branch(struct tt_cursor *bytes)
{
	struct perf_branch_entry branch = {0};
	branch.from = tt_cursor_u64(bytes);
	branch.to = tt_cursor_u64(bytes);
	uint64_t flags = tt_cursor_u64(bytes);
	/* A big-endian writer lays bit fields out from the top. */
	bool from_top = bytes->swap != TT_HOST_BIG_ENDIAN;
	branch.mispred = flags >> (from_top ? 63 : 0) & 1;
	branch.predicted = flags >> (from_top ? 62 : 1) & 1;
	branch.cycles = flags >> (from_top ? 44 : 4) & UINT16_MAX;
	return branch;
}

void tt_branches_decode(struct tt_cursor branches, const struct tt_code_namer *namer,
			const struct tt_value_sink *sink)
{
	while (tt_cursor_left(&branches) >= sizeof(struct perf_branch_entry)) {
		struct perf_branch_entry branch = take_branch(&branches);
		tt_give_text(sink, "branch_from", namer->name(namer->context, branch.from));
		tt_give_text(sink, "branch_to", namer->name(namer->context, branch.to));
		tt_give_number(sink, "branch_from_address", TT_VALUE_HEX, branch.from);
		tt_give_number(sink, "branch_to_address", TT_VALUE_HEX, branch.to);
		if (branch.mispred || branch.predicted)
			tt_give_number(sink, "branch_mispredicted", TT_VALUE_UNSIGNED,
				       branch.mispred);
		if (branch.cycles)
			tt_give_number(sink, "branch_cycles", TT_VALUE_UNSIGNED, branch.cycles);
	}
}

/* The kernel has a number for a level, and older bits that some processors still use alone. */
static const char *level_of(union perf_mem_data_src source)
{
	static const char *const numbered[16] = {
		[1] = "L1",  [2] = "L2",     [3] = "L3",	   [4] = "L4",	 [9] = "CXL",
		[10] = "IO", [11] = "cache", [12] = "fill buffer", [13] = "RAM", [14] = "PMEM"};
	static const char *const flagged[] = {
		"L1",	      "fill buffer",  "L2",	      "L3", "RAM",     "remote RAM",
		"remote RAM", "remote cache", "remote cache", "IO", "uncached"};
	if (source.mem_lvl & PERF_MEM_LVL_MISS)
		return "miss";
	for (unsigned i = 0; i < TT_COUNT(flagged); i++)
		if (source.mem_lvl & (unsigned)PERF_MEM_LVL_L1 << i)
			return flagged[i];
	return numbered[source.mem_lvl_num];
}

void tt_access_decode(const struct tt_raw_sample *sample, const struct tt_value_sink *sink)
{
	struct tt_later_fields later;
	if (!tt_perf_later_fields(sample, &later))
		return;
	union perf_mem_data_src source = {.val = later.data_source};
	if (source.mem_op & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE))
		tt_give_text(sink, "access", source.mem_op & PERF_MEM_OP_STORE ? "store" : "load");
	const char *level = level_of(source);
	if (level)
		tt_give_text(sink, "memory", level);
	if (later.latency)
		tt_give_number(sink, "latency", TT_VALUE_UNSIGNED, later.latency);
}
