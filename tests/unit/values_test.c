/* The decoders of attached values, on made-up records. */
#include <inttypes.h>
#include <stdio.h>
#include <ticktally/analysis.h>

#define tt_row tt_unwind_row /* The unwinder has a row of its own. */
#include "recorder/pipeline.h"
#undef tt_row
#include "source/perf_record.h"
#include "source/values/hardware.h"
#include "unit/unit.h"

static char told[8192];

static void tell(void *context, const struct tt_value *value)
{
	(void)context;
	size_t used = strlen(told);
	if (value->text)
		(void)snprintf(told + used, sizeof(told) - used, "%s=%s ", value->key, value->text);
	else
		(void)snprintf(told + used, sizeof(told) - used,
			       value->type == TT_VALUE_HEX	? "%s=0x%" PRIx64 " "
			       : value->type == TT_VALUE_SIGNED ? "%s=%" PRId64 " "
								: "%s=%" PRIu64 " ",
			       value->key, value->number);
}

static const struct tt_value_sink sink = {tell};

static void assert_told(const char *expected)
{
	assert_string_equal(told, expected);
	*told = '\0';
}

/* In memory of just that size, so that a sanitizer sees any read past it. */
static void *copy_of(const void *bytes, size_t size)
{
	void *copy = malloc(size ?: 1);
	assert_non_null(copy);
	return memcpy(copy, bytes, size);
}

static const char *no_name(void *context, uint64_t address)
{
	(void)context;
	return address == 0xa ? "a" : "b";
}

struct words {
	uint64_t items[256];
	size_t count;
};

static void put(struct words *words, uint64_t count, uint64_t value)
{
	while (count--)
		words->items[words->count++] = value;
}

static void put_counters(struct words *words, uint64_t format, uint64_t count)
{
	size_t times = tt_count_bits(format & 3), extras = tt_count_bits(format & 0x14);
	put(words, 1, format & PERF_FORMAT_GROUP ? count : 70);
	put(words, times + (format & PERF_FORMAT_GROUP ? 0 : extras), 1);
	for (uint64_t i = 0; format & PERF_FORMAT_GROUP && i < count; i++) {
		put(words, 1, 70 + i);
		put(words, extras, 1);
	}
}

/* As the kernel's header lays it out. Each list has `count` items. */
static struct words make_sample(const struct perf_event_attr *attr, uint64_t count)
{
	struct words words = {.count = 1};
	memcpy(words.items, &(struct perf_event_header){PERF_RECORD_SAMPLE}, sizeof(uint64_t));
#define HAS(field) ((uint64_t) !!(attr->sample_type & PERF_SAMPLE_##field))
	put(&words, HAS(IDENTIFIER) + HAS(IP) + HAS(TID) + HAS(TIME), 1);
	put(&words, HAS(ADDR), 0xadd);
	put(&words, HAS(ID) + HAS(STREAM_ID) + HAS(CPU) + HAS(PERIOD), 2);
	if (HAS(READ))
		put_counters(&words, attr->read_format, count);
	put(&words, HAS(CALLCHAIN) * (1 + count), count);
	put(&words, HAS(RAW) * (1 + count),
	    tt_pair((uint32_t)(4 + 8 * count), (uint32_t)(4 + 8 * count)));
	put(&words, HAS(BRANCH_STACK), count);
	put(&words, HAS(BRANCH_STACK) * (attr->branch_sample_type >> 17 & 1), 9);
	put(&words, HAS(BRANCH_STACK) * 3 * count, 0xa);
	put(&words, HAS(BRANCH_STACK) * (attr->branch_sample_type >> 19 & 1) * count, 9);
	put(&words, HAS(REGS_USER) * UINT64_C(3), PERF_SAMPLE_REGS_ABI_64);
	put(&words, HAS(STACK_USER) * (count ? 2 + count : 1), 8 * count);
	put(&words, HAS(WEIGHT), 33);
	put(&words, HAS(DATA_SRC), 44);
	put(&words, HAS(TRANSACTION), 1);
	put(&words, HAS(REGS_INTR) * UINT64_C(2), PERF_SAMPLE_REGS_ABI_64);
	put(&words, HAS(PHYS_ADDR), 55);
	put(&words, HAS(CGROUP) + HAS(DATA_PAGE_SIZE), 1);
	put(&words, HAS(CODE_PAGE_SIZE), 66);
	put(&words, HAS(AUX) * (1 + count), 8 * count);
	return words;
}

static void check_whole(const struct tt_raw_sample *sample, const struct tt_later_fields *later,
			uint64_t count)
{
	const struct perf_event_attr *attr = sample->attr;
	uint64_t counters = HAS(READ) * (attr->read_format & PERF_FORMAT_GROUP ? count : 1);
	struct tt_cursor first = sample->counters;
	assert_int_equal(sample->address, HAS(ADDR) * 0xadd);
	assert_int_equal(tt_cursor_left(&first),
			 counters * tt_perf_counter_size(attr->read_format));
	assert_int_equal(tt_cursor_u64(&first), counters ? 70 : 0);
	assert_int_equal(tt_cursor_left(&sample->raw), HAS(RAW) * (4 + 8 * count));
	assert_int_equal(tt_cursor_left(&sample->branches), HAS(BRANCH_STACK) * 24 * count);
	assert_int_equal(tt_cursor_left(&sample->stack), HAS(STACK_USER) * 8 * count);
	assert_int_equal(later->latency, HAS(WEIGHT) * 33);
	assert_int_equal(later->data_source, HAS(DATA_SRC) * 44);
	assert_int_equal(later->physical_address, HAS(PHYS_ADDR) * 55);
	assert_int_equal(later->code_page_size, HAS(CODE_PAGE_SIZE) * 66);
}

TEST(any_layout_parses_whole_and_is_refused_when_cut)
{
	uint64_t seed = 5;
	for (int round = 0; round < 500; round++) {
		struct perf_event_attr attr = {.sample_regs_user = 3, .sample_regs_intr = 1};
		attr.sample_type = next_random(&seed) & 0xffffff;
		attr.read_format = next_random(&seed) & 0x1f;
		attr.branch_sample_type = next_random(&seed) & 0xfffff;
		uint64_t count = next_random(&seed) % 4;
		struct words words = make_sample(&attr, count);
		for (size_t size = 8; size <= 8 * words.count; size += 4) {
			TT_AUTO_FREE void *bytes = copy_of(words.items, size);
			struct tt_record record;
			struct tt_later_fields later = {0};
			bool parsed =
				tt_perf_record_parse(tt_cursor_over(bytes, size), &attr, &record) &&
				tt_perf_later_fields(&record.sample, &later);
			assert_int_equal(parsed, size == 8 * words.count);
			if (parsed)
				check_whole(&record.sample, &later, count);
		}
	}
}

static const char format[] =
	"name: made_up\nID: 7\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
	"\tfield:s8 tiny;\toffset:2;\tsize:1;\tsigned:1;\n"
	"\tfield:u8 byte;\toffset:3;\tsize:1;\tsigned:0;\n"
	"\tfield:short pair[2];\toffset:4;\tsize:4;\tsigned:1;\n"
	"\tfield:void * pointer;\toffset:8;\tsize:8;\tsigned:0;\n"
	"\tfield:int dfd;\toffset:16;\tsize:8;\tsigned:0;\n"
	"\tfield:char comm[4];\toffset:24;\tsize:4;\tsigned:0;\n"
	"\tfield:__u8 saddr[4];\toffset:28;\tsize:4;\tsigned:0;\n"
	"\tfield:__data_loc char[] path;\toffset:32;\tsize:4;\tsigned:0;\n"
	"\tfield:__rel_loc char[] near;\toffset:36;\tsize:4;\tsigned:0;\n"
	"\tfield:__data_loc u32[] list;\toffset:40;\tsize:4;\tsigned:0;\n"
	"\nprint fmt: \"%d\", ({ nonsense\n";

static const struct {
	uint16_t type;
	int8_t tiny;
	uint8_t byte;
	int16_t pair[2];
	uint64_t pointer, dfd;
	char comm[4];
	uint8_t saddr[4];
	uint32_t path, near, list;
	char text[4];
	uint32_t items[2];
} payload = {7,
	     -2,
	     254,
	     {-300, 300},
	     0xabc,
	     0xffffff9c,
	     {'f', 'u', 'l', 'l'},
	     {127, 0, 0, 1},
	     4 << 16 | 44,
	     3 << 16 | 5,
	     8 << 16 | 48,
	     "/ab",
	     {5, 6}};

TEST(tracepoint_fields_are_read_within_their_data)
{
	TT_CLEANUP(tt_fields_free) struct tt_fields fields = {0};
	struct tt_error *error = tt_fields_parse(&fields, format);
	if (error && strstr(tt_error_cause(error), "is missing")) {
		print_message("libtraceevent is not installed\n");
		tt_error_free(error);
		skip();
	}
	assert_ok(error);
	const char *all =
		"tiny=-2 byte=254 pair[0]=-300 pair[1]=300 pointer=0xabc dfd=-100 comm=full "
		"saddr=7f000001 path=/ab near=ab list[0]=5 list[1]=6 ";
	tt_fields_decode(&fields, tt_cursor_over(&payload, sizeof(payload)), &sink);
	assert_told(all);
	uint64_t seed = 1;
	for (size_t size = 0; size < sizeof(payload); size++) {
		TT_AUTO_FREE uint8_t *bytes = copy_of(&payload, size);
		tt_fields_decode(&fields, tt_cursor_over(bytes, size), &sink);
		assert_true(strlen(told) < strlen(all) && strncmp(told, all, strlen(told)) == 0);
		for (size_t i = 0; i < size; i++)
			bytes[i] = (uint8_t)(i % 2 ? 0 : next_random(&seed) % 64);
		tt_fields_decode(&fields, tt_cursor_over(bytes, size), &sink);
		*told = '\0';
	}
	error = tt_fields_parse(&fields, "not a format");
	assert_non_null(error);
	tt_error_free(error);
}

static void decode_ibs(enum tt_ibs unit, uint32_t capabilities, const uint64_t *registers,
		       size_t size)
{
	uint8_t whole[4 + 8 * 8];
	memcpy(mempcpy(whole, &capabilities, 4), registers, size);
	TT_AUTO_FREE void *bytes = copy_of(whole, 4 + size);
	tt_ibs_decode(unit, tt_cursor_over(bytes, 4 + size), &sink);
}

TEST(ibs_gives_only_what_is_valid_and_present)
{
	uint64_t load[8] = {0,	    0,	  9 << 16 | 4, 0x53, UINT64_C(200) << 32 | 1 << 17 | 0x81,
			    0xda7a, 0xbad};
	decode_ibs(TT_IBS_OP, 0, load, 56);
	assert_told("completion_to_retire=4 tag_to_retire=9 branch=0 load=1 store=0 l1_tlb_miss=0 "
		    "l2_tlb_miss=0 l1_miss=1 misaligned=0 locked=0 l2_miss=0 miss_latency=200 "
		    "linear_address=0xda7a data_source=11 remote_node=1 ");
	decode_ibs(TT_IBS_OP, 0, load, 39);
	assert_told("completion_to_retire=4 tag_to_retire=9 branch=0 ");
	decode_ibs(TT_IBS_OP, 0, load, 23);
	assert_told("");

	uint64_t branch[8] = {[2] = UINT64_C(0x38) << 32, [7] = 0x7a};
#define BRANCH "completion_to_retire=0 tag_to_retire=0 branch=1 return=0 taken=1 mispredicted=1 "
	decode_ibs(TT_IBS_OP, 1 << 5, branch, 64);
	assert_told(BRANCH "branch_target=0x7a load=0 store=0 ");
	decode_ibs(TT_IBS_OP, 1 << 10, branch, 64);
	assert_told(BRANCH "load=0 store=0 ");

	uint64_t fetch[3] = {UINT64_C(0x9e0011) << 32, 0xc0de, 0xf1};
	decode_ibs(TT_IBS_FETCH, 0, fetch, 24);
	assert_told("fetch_latency=17 completed=1 icache_miss=1 l1_tlb_miss=1 l2_tlb_miss=0 "
		    "linear_address=0xc0de physical_address=0xf1 ");
}

TEST(a_part_of_a_branch_is_left_out)
{
	struct perf_branch_entry branches[3] = {{0xa, 0xb, .mispred = 1, .cycles = 12}, {0xb, 0xa}};
	tt_branches_decode(tt_cursor_over(branches, sizeof(branches) - 1),
			   &(struct tt_code_namer){no_name}, &sink);
	assert_told("branch_from=a branch_to=b branch_from_address=0xa branch_to_address=0xb "
		    "branch_mispredicted=1 branch_cycles=12 "
		    "branch_from=b branch_to=a branch_from_address=0xb branch_to_address=0xa ");
}

TEST(an_access_has_its_kind_level_and_latency)
{
	struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC};
	uint64_t later[] = {40, PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, L3)};
	struct tt_raw_sample sample = {.attr = &attr, .later_fields = tt_cursor_over(later, 16)};
	tt_access_decode(&sample, &sink);
	assert_told("access=load memory=L3 latency=40 ");
}

static void count(struct tt_increases *increases, uint32_t tid, uint64_t stream, uint64_t total)
{
	static const char *const names[] = {"one", "absent"};
	static const struct perf_event_attr attr = {
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID, .inherit = 1};
	uint64_t counters[] = {1, 1, total, 2};
	struct tt_record record = {
		.tid = tid,
		.sample = {.attr = &attr,
			   .stream_id = stream,
			   .counters = tt_cursor_over(counters, sizeof(counters))}};
	assert_true(tt_increases_decode(increases, &record, names, 2, &sink));
}

TEST(increases_are_by_stream_and_take_bounded_memory)
{
	TT_CLEANUP(tt_increases_free) struct tt_increases increases = {0};
	count(&increases, 1, 1, 10);
	for (uint32_t tid = 2; tid < 2000; tid++) {
		*told = '\0';
		count(&increases, tid, 2 * (uint64_t)tid, 5);
		count(&increases, tid, 2 * (uint64_t)tid + 1, 7);
		assert_true(tt_increases_forget(&increases, tid));
		count(&increases, tid, 2 * (uint64_t)tid, 6);
		assert_told("one=5 one=7 one=1 ");
	}
	count(&increases, 1, 1, 13);
	assert_told("one=3 ");
	assert_in_range(increases.copies.count, 1, 200);
}

TEST(mappings_follow_fork_exec_and_exit)
{
	TT_CLEANUP(tt_memories_free) struct tt_memories memories = {0};
	const struct tt_record records[] = {
		{TT_RECORD_MAPPING, 1, 1, .mapping = {0x1000, 0x3000, 0, "/file"}},
		{TT_RECORD_FORK, 2, 2, .parent = {1, 1}},
		{TT_RECORD_FORK, 3, 3, .parent = {1, 1}},
		{TT_RECORD_FORK, 1, 4, .parent = {1, 1}},
		{TT_RECORD_MAPPING, 1, 4, .mapping = {0x2000, 0x1000, 0, "//anon"}},
		{TT_RECORD_EXEC, 2, 2},
	};
	for (size_t i = 0; i < TT_COUNT(records); i++)
		assert_ok(tt_memories_apply(&memories, &records[i]));
	assert_string_equal(tt_memories_name(&memories, 1, 0x2000), "[anonymous]");
	assert_string_equal(tt_memories_name(&memories, 1, 0x3000), "/file");
	assert_string_equal(tt_memories_name(&memories, 2, 0x3000), "[unknown]");
	tt_memories_forget(&memories, 1);
	tt_memories_forget(&memories, 2);
	assert_string_equal(tt_memories_name(&memories, 3, 0x2000), "/file");
	assert_int_equal(memories.processes.count, 1);
}

/* One sample of this process, which took branches from two of its functions. */
static void record_branches(struct tt_profile *profile)
{
	struct tt_sampled_event event = {"made-up", {.sample_type = PERF_SAMPLE_BRANCH_STACK}};
	uintptr_t often = (uintptr_t)tell, once = (uintptr_t)no_name;
	struct perf_branch_entry branches[] = {{often}, {once}, {often}, {often}};
	struct tt_record sample = {
		TT_RECORD_SAMPLE, (uint32_t)getpid(), (uint32_t)getpid(),
		.sample = {.period = 100,
			   .attr = &event.attr,
			   .branches = tt_cursor_over(branches, sizeof(branches))}};
	struct tt_labeller labeller = {0};
	struct tt_pipeline pipeline;
	assert_true(tt_vector_push(&profile->events, (struct tt_event_entry){0}));
	tt_pipeline_start(&pipeline, profile, &labeller);
	assert_ok(tt_pipeline_expect(&pipeline, &(struct tt_request){{&event, 1}}));
	struct tt_sink records = tt_pipeline_sink(&pipeline);
	assert_ok(tt_tasks_reread_maps(&pipeline.tasks,
				       tt_tasks_thread(&pipeline.tasks, sample.pid, sample.tid),
				       100 * TT_SECOND));
	assert_ok(records.take(records.context, &sample));
	assert_ok(tt_pipeline_flush(&pipeline, UINT64_MAX));
	assert_ok(tt_pipeline_name(&pipeline, NULL, NULL));
	tt_pipeline_free(&pipeline);
}

TEST(branches_reach_a_table_with_their_functions)
{
	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = tt_profile_new();
	record_branches(profile);
	struct tt_condition through = {"branch_from", "no_name"};
	struct tt_selection_opts opts = {sizeof(opts), NULL, &through, 1};
	struct tt_selection *selection = NULL;
	struct tt_table *table = NULL;
	assert_ok(tt_selection_open(profile, &opts, &selection));
	assert_ok(tt_table_open(
		selection, &(struct tt_table_opts){sizeof(struct tt_table_opts), "branch_from"},
		&table));
	assert_int_equal(tt_table_count(table), 2);
	assert_int_equal(tt_table_row(table, 0)->self, 75);
	assert_string_equal(tt_table_row(table, 1)->function, "no_name");
	tt_table_close(table);
	tt_selection_close(selection);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_layout_parses_whole_and_is_refused_when_cut),
		cmocka_unit_test(tracepoint_fields_are_read_within_their_data),
		cmocka_unit_test(ibs_gives_only_what_is_valid_and_present),
		cmocka_unit_test(a_part_of_a_branch_is_left_out),
		cmocka_unit_test(an_access_has_its_kind_level_and_latency),
		cmocka_unit_test(increases_are_by_stream_and_take_bounded_memory),
		cmocka_unit_test(mappings_follow_fork_exec_and_exit),
		cmocka_unit_test(branches_reach_a_table_with_their_functions),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
