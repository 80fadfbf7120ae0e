/* Event names, on made-up trees of /sys. */
#include <ftw.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <sys/stat.h>

#include "event/known.h"
#include "event/libpfm.h"
#include "made_up_sys.h"
#include "unit.h"

static char top[] = "/tmp/ticktally-events-XXXXXX";
static tt_events events;

static int make_trees(__attribute__((unused)) void **state)
{
	return mkdtemp(top) && make_up_sys(top) ? 0 : -1;
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static int remove_trees(__attribute__((unused)) void **state)
{
	tt_events_free(&events);
	return nftw(top, remove_file, 16, FTW_DEPTH | FTW_PHYS);
}

static struct tt_error *parse(const char *machine, const char *text)
{
	char root[64];
	(void)snprintf(root, sizeof(root), "%s/%s", top, machine);
	TT_AUTO_SYSTEM system = {.root = root,
				 .hybrid_sign = strcmp(machine, "arm") ? "cpu_atom" : NULL};
	tt_events_free(&events);
	return tt_events_parse_on(&system, text, &events);
}

static const struct perf_event_attr *attr_of(size_t event)
{
	return &events.items[event].parts.items[0].attr;
}

/* `expected` has, for each event, its name and its parts' TYPE:CONFIG and first CPU. */
static void expect(const char *machine, const char *text, const char *expected)
{
	assert_ok(parse(machine, text));
	char found[512] = "";
	FILE *stream = fmemopen(found, sizeof(found), "w");
	tt_vector_each(event, &events) {
		(void)fprintf(stream, "%s%s", event == events.items ? "" : "; ", event->name);
		tt_vector_each(part, &event->parts) {
			(void)fprintf(stream, " %u:%jx", part->attr.type,
				      (uintmax_t)part->attr.config);
			if (part->cpus.count)
				(void)fprintf(stream, "%c%d", part->shared ? '*' : '@',
					      part->cpus.items[0]);
		}
	}
	(void)fclose(stream);
	assert_string_equal(found, expected);
}

static void refuse(const char *machine, const char *text, const char *words)
{
	TT_CLEANUP(tt_error_freep) struct tt_error *error = parse(machine, text);
	if (!error ||
	    !(strstr(tt_error_cause(error), words) || strstr(tt_error_remedy(error), words)))
		fail_msg("%s: %s", text, error ? tt_error_cause(error) : "accepted");
	assert_int_equal(events.count, 0);
}

TEST(generic_names_as_people_type_them)
{
	expect("amd", " CS, Task-Clock ,\r\nfaults,voluntary-context-switches,",
	       "cs 1:3; task-clock 1:1; faults 1:2; voluntary-context-switches");
	assert_string_equal(events.items[1].unit, "ns");
	assert_int_equal(events.items[3].quantity, TT_QUANTITY_VOLUNTARY_SWITCHES);
	expect("amd", "l1-DCACHE-load-misses,LLC-stores,branch-misses,branch-loads,R01A8",
	       "L1-dcache-load-misses 3:10000; LLC-stores 3:102; branch-misses 0:5; branch-loads 3:5; r01a8 4:1a8");
	expect("amd", "software/config=3/", "software/config=3/ 1:3");
	assert_int_equal(events.items[0].quantity, TT_QUANTITY_CONTEXT_SWITCHES);
}

TEST(groups_pass_on_their_modifiers)
{
	expect("amd", "{cycles:pp, instructions:k}:UD,branches,{cs}",
	       "cycles:ppuD 0:0; instructions:kuD 0:1; branches 0:4; cs 1:3");
	assert_true(attr_of(0)->exclude_kernel && attr_of(0)->pinned &&
		    attr_of(0)->precise_ip == 2);
	assert_false(attr_of(1)->exclude_kernel || attr_of(1)->exclude_user || attr_of(1)->pinned);
	assert_true(events.items[1].group == 1 && !events.items[2].group &&
		    events.items[3].group == 2);
}

TEST(terms_fill_their_bits)
{
	expect("amd", "CPU/Event=0x1C2, umask=3,edge/u",
	       "cpu/event=0x1c2,umask=3,edge/u 4:1000403c2");
	expect("amd", "cpu/umask=2,retired/,RETIRED:k",
	       "cpu/umask=2,Retired/ 4:2c0; Retired:k 4:1c0");
	expect("amd", "amd_df/event=0x3fff/,amd_l3/config=1/",
	       "amd_df/event=0x3fff/ 11:1800000f000000ff*0; amd_l3/config=1/ 12:1*0");
	expect("amd", "cpu/r1a8,ldlat=9,name='A,b'/u,cycles/period=100/",
	       "A,b 4:1a8; cycles/period=100/ 0:0");
	assert_true(attr_of(0)->config1 == 9 && attr_of(1)->sample_period == 100);
}

TEST(numbered_units_add_up)
{
	expect("intel", "imc/reads/,uncore_imc*/reads/,imc_1/reads/,reads",
	       "imc/reads/ 20:4*0 21:4*0; uncore_imc*/reads/ 20:4*0 21:4*0; imc_1/reads/ 21:4*0; reads 20:4*0 21:4*0");
	assert_string_equal(events.items[0].unit, "MiB");
	assert_true(events.items[0].scale == 1.0 / 16384);
	refuse("intel", "ticks", "several kinds");
}

TEST(hybrid_processors_get_a_part_for_each_core_type)
{
	expect("intel", "instructions,r3c,cs",
	       "instructions 0:a00000001@4 0:400000001@0; r3c 10:3c@4 4:3c@0; cs 1:3");
	expect("intel", "cpu_atom/cycles/,slots,cpu/config=1/",
	       "cpu_atom/cycles/ 0:a00000000@4; cpu_core/slots/ 4:400@0; cpu/config=1/ 10:1@4 4:1@0");
	expect("arm", "cycles", "cycles 0:800000000@0 0:900000000@4");
}

TEST(tracepoints_and_breakpoints)
{
	expect("amd", "SCHED:*:k", "sched:sched_switch:k 2:13c; sched:sched_wakeup:k 2:13e");
	expect("amd", "cs:\tu,{cs}\t:k", "cs:u 1:3; cs:k 1:3");
	expect("amd", "mem:0x10/8:w:u,MEM:0x20,mem:0x30/2/name=x/",
	       "mem:0x10/8:w:u 5:0; mem:0x20 5:0; x 5:0");
	assert_true(attr_of(0)->bp_addr == 16 && attr_of(0)->bp_len == 8);
	assert_true(attr_of(0)->bp_type == HW_BREAKPOINT_W &&
		    attr_of(1)->bp_type == HW_BREAKPOINT_RW);
	refuse("intel", "sched:sched_switch", "not mounted");
}

static struct tt_error *parse_back(void *count, const struct tt_known_event *event)
{
	if (++*(size_t *)count % 16 == 0)
		assert_ok(parse("amd", event->name));
	return NULL;
}

TEST(vendor_names)
{
#ifndef __x86_64__
	print_message("these are x86 names\n");
	skip();
#endif
	if (!tt_pfm_load()) {
		print_message("libpfm4 is not installed\n");
		skip();
	}
	/* Each of our two libraries initialises it, and the second must spoil nothing. */
	assert_int_equal(tt_pfm_load()->initialize(), 0);
	expect("amd", "L2_RQSTS.MISS:u,skl::l2_rqsts:miss",
	       "l2_rqsts.miss:u 4:3f24; skl::l2_rqsts:miss 4:3f24");
	assert_true(attr_of(0)->exclude_kernel && !attr_of(1)->exclude_kernel);
	refuse("amd", "l2_rqst.miss", "l2_rqsts.miss");
	size_t count = 0;
	assert_ok(tt_known_visit(NULL, TT_EVENT_VENDOR,
				 &(struct tt_event_visitor){parse_back, &count}));
	assert_true(count > 200);
}

TEST(mistakes_are_explained)
{
	static const char *const cases[][2] = {
		{"cs,cylces:u", "did you mean cycles"},
		{"sched:sched_swich", "sched:sched_switch"},
		{"cpu/umsk=1/", "did you mean umask"},
		{"amd_l4/config=1/", "amd_l3"},
		{"cpu/umask=256/", "the most is 0xff"},
		{"cpu/event=x/", "needs a number"},
		{"cpu/event=1", "closing"},
		{"cpu/open/", "needs a value for umask"},
		{"cycles:z", "modifiers"},
		{"cycles:pppp", "precision"},
		{"{cs", "lacks a '}'"},
		{"cs}", "without"},
		{"{{cs}}", "inside"},
		{"{}", "empty"},
		{" , ", "empty"},
		{"mem:1/3", "length"},
		{"mem:1:wx", "both"},
		{"iTLB-stores", "no event"},
	};
	for (size_t i = 0; i < TT_COUNT(cases); i++)
		refuse("amd", cases[i][0], cases[i][1]);
}

TEST(limits_are_enforced)
{
	static char text[TT_EVENT_LIST_LIMIT + 2];
	memset(text, 'x', TT_EVENT_NAME_LIMIT + 1);
	refuse("amd", text, "longer than 512");
	for (size_t i = 0; i <= TT_EVENT_COUNT_LIMIT; i++)
		memcpy(text + 3 * i, "cs,", 4);
	refuse("amd", text, "more than 4096");
	memset(text, ',', TT_EVENT_LIST_LIMIT + 1);
	refuse("amd", text, "longer than 65536");
}

TEST(any_text_fails_cleanly_or_gives_names_that_parse_again)
{
	static const char *const pieces[] = {
		"cycles", "cs",	    "cpu/", "/", "/",  ",",    ",",	 ":", ":u",	 "{",
		"}",	  "event=", "0x1",  "8", " ",  "mem:", "sched:", "*", "retired", "LLC",
		"-loads", "r",	    "'",    "=", "\n", "\xff", "[",	 "p"};
	uint64_t seed = 1;
	size_t accepted = 0;
	for (int round = 0; round < 2500; round++) {
		char text[128] = "";
		char *end = text;
		for (uint64_t left = 1 + next_random(&seed) % 6; left; left--)
			end = stpcpy(end, pieces[next_random(&seed) % TT_COUNT(pieces)]);
		TT_CLEANUP(tt_error_freep) struct tt_error *error = parse("amd", text);
		assert_int_equal(!error, events.count > 0);
		if (error)
			continue;
		accepted++;
		TT_AUTO_FREE char *name = strdup(events.items[0].name);
		struct perf_event_attr attr = *attr_of(0);
		assert_ok(parse("amd", name));
		assert_memory_equal(&attr, attr_of(0), sizeof(attr));
	}
	assert_true(accepted > 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generic_names_as_people_type_them),
		cmocka_unit_test(groups_pass_on_their_modifiers),
		cmocka_unit_test(terms_fill_their_bits),
		cmocka_unit_test(numbered_units_add_up),
		cmocka_unit_test(hybrid_processors_get_a_part_for_each_core_type),
		cmocka_unit_test(tracepoints_and_breakpoints),
		cmocka_unit_test(vendor_names),
		cmocka_unit_test(mistakes_are_explained),
		cmocka_unit_test(limits_are_enforced),
		cmocka_unit_test(any_text_fails_cleanly_or_gives_names_that_parse_again),
	};
	return cmocka_run_group_tests(tests, make_trees, remove_trees);
}
