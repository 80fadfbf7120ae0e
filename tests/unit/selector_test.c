#include "event/selector.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "event/libpfm.h"
#include "unit.h"

#define AMD(leaf1, flags) \
	.vendor = "AuthenticAMD", .signature = (leaf1), .extended_features = (flags)

enum {
	CORE = 1 << 23,
	NODE = 1 << 24,
	CACHE = 1 << 28,
	ALL = CORE | NODE | CACHE,
	ENABLE_AND_INTERRUPT = 0x500000,
	USER_AND_KERNEL = 0x30000,
	SKIPPED = 77,
};

static const struct tt_cpuid k8 = {AMD(0x40f12, 0)}, k10 = {AMD(0x100f42, 0)},
			     bulldozer = {AMD(0x600f12, CORE | NODE)},
			     bulldozer_guest = {AMD(0x600f12, CORE)},
			     jaguar = {AMD(0x700f01, NODE | CACHE)}, zen1 = {AMD(0x800f11, ALL)},
			     zen2 = {AMD(0x830f10, ALL)}, zen3 = {AMD(0xa00f11, ALL)},
			     zen4 = {AMD(0xa10f11, ALL), .perfmon_v2 = 1,
				     .bank_sizes = 16 << 10 | 6},
			     intel_guest = {.vendor = "GenuineIntel"},
			     intel = {.vendor = "GenuineIntel",
				      .signature = 0x506e3,
				      .architectural = 0x07300404};

static struct tt_error *encode(const struct tt_cpuid *cpuid, const char *text,
			       struct tt_selector *selector)
{
	struct tt_processor processor = tt_processor_describe(cpuid);
	TT_CLEANUP(tt_events_free) tt_events events = {0};
	TT_TRY(tt_events_parse_for(&processor, text, &events));
	if (!tt_event_needs_bank(events.items))
		return tt_errorf(TT_ERR_ARGUMENT, "%s needs no bank", text);
	return tt_selector_for(&processor, events.items, selector);
}

TEST(spellings_give_the_documented_bits)
{
	static const struct {
		const struct tt_cpuid *cpuid;
		const char *text;
		struct tt_selector expected;
	} cases[] = {
		{&k8, "cycles", {.value = 0x30076, .allowed = 0xf}},
		{&k10, " Cache-Misses:U ", {.value = 0x1077e, .allowed = 0xf}},
		{&k10, "r7e0", {.value = 0x307e0, .allowed = 0xf, .of_node = true}},
		{&bulldozer, "cpu/cycles/k", {.value = 0x20076, .allowed = 0x7}},
		{&bulldozer,
		 "cpu/event=0x1c0,umask=1,cmask=2,inv,edge/",
		 {.value = 0x1028701c0, .allowed = 0x38}},
		{&bulldozer, "r7e0", {.bank = TT_BANK_NORTHBRIDGE, .value = 0x7e0, .allowed = 0xf}},
		{&bulldozer,
		 "amd_nb/event=0x4e1,umask=0xf7/",
		 {.bank = TT_BANK_NORTHBRIDGE, .value = 0x40000f7e1, .allowed = 0xf}},
		{&jaguar,
		 "amd_l2/event=0x7d,umask=1/",
		 {.bank = TT_BANK_L2, .value = 0x17d, .allowed = 0xf}},
		{&zen1, "stalled-cycles-frontend", {.value = 0x30287, .allowed = 0x3f}},
		{&zen2, "stalled-cycles-frontend", {.value = 0x300a9, .allowed = 0x3f}},
		{&zen2, "L1-dcache-load-misses", {.value = 0x3c860, .allowed = 0x3f}},
		{&zen2, "rff03", {.value = 0x3ff03, .allowed = 0x15, .partner = 0xf000000ff}},
		{&zen2, "r5300c0", {.value = 0x300c0, .allowed = 0x3f}},
		{&zen2,
		 "amd_df/event=0x3fff,umask=2/",
		 {.bank = TT_BANK_NORTHBRIDGE, .value = 0x1800000f000002ff, .allowed = 0xf}},
		{&zen2,
		 "amd_l3/event=4,umask=0xff/",
		 {.bank = TT_BANK_L3, .value = 0xff0f00000000ff04, .allowed = 0x3f}},
		{&zen2,
		 "amd_l3/event=4,slicemask=2/",
		 {.bank = TT_BANK_L3, .value = 0xff02000000000004, .allowed = 0x3f}},
		{&zen3,
		 "amd_l3/event=4/",
		 {.bank = TT_BANK_L3, .value = 0x0300c00000000004, .allowed = 0x3f}},
		{&zen3,
		 "amd_l3/event=4,coreid=1,threadmask=1,enallslices/",
		 {.bank = TT_BANK_L3, .value = 0x0100440000000004, .allowed = 0x3f}},
		{&zen4, "ref-cycles", {.value = 0x100030120, .allowed = 0x3f}},
		{&zen4, "r100000120:G", {.value = 0x10100030120, .allowed = 0x3f}},
		{&zen4, "{instructions,cycles}:uH", {.value = 0x200000100c0, .allowed = 0x3f}},
		{&zen4, "cycles:GH", {.value = 0x30076, .allowed = 0x3f}},
		{&zen4,
		 "amd_df/event=0x3f1f,umask=0x7fe/",
		 {.bank = TT_BANK_NORTHBRIDGE, .value = 0x3f0700fe1f, .allowed = 0xffff}},
		{&intel, "cycles:u", {.value = 0x1003c, .allowed = 0xf}},
		{&intel, "cache-misses", {.value = 0x3412e, .allowed = 0xf}},
	};
	for (size_t i = 0; i < TT_COUNT(cases); i++) {
		struct tt_selector got = {0};
		assert_ok(encode(cases[i].cpuid, cases[i].text, &got));
		assert_int_equal(got.value, cases[i].expected.value);
		assert_int_equal(got.bank, cases[i].expected.bank);
		assert_int_equal(got.allowed, cases[i].expected.allowed);
		assert_int_equal(got.partner, cases[i].expected.partner);
		assert_int_equal(got.of_node, cases[i].expected.of_node);
	}
}

TEST(what_a_bank_cannot_do_is_refused_with_a_remedy)
{
	static const struct {
		const struct tt_cpuid *cpuid;
		const char *text, *cause;
	} cases[] = {
		{&k8, "r100000076", "bits 0x100000000"},
		{&k8, "cycles:G", "guest from host"},
		{&k10, "amd_nb/event=0xe0/", "no PMU called"},
		{&k10, "re0:u", "whole node"},
		{&bulldozer, "ra0", "none of this processor's counters"},
		{&bulldozer, "r331", "one bit"},
		{&bulldozer, "cpu/event=0xe0,cmask=1/", "bits 0x1000000"},
		{&bulldozer_guest, "re0", "none of this processor's counters"},
		{&zen3, "ref-cycles", "no code"},
		{&zen3, "amd_df/event=1,umask=0x100/", "too large"},
		{&zen3, "amd_l3/event=0x100/", "too large"},
		{&zen3, "amd_l3/event=4,slicemask=1/", "no term"},
		{&zen3, "amd_l3/event=4/k", "whole node or cache"},
		{&zen3, "amd_*/event=4/", "several banks"},
		{&zen4, "cycles:p", ":p"},
		{&zen4, "cycles:h", "hypervisor"},
		{&zen4, "cpu/event=1,config1=1/", "register besides"},
		{&intel, "cycles:H", "guest from host"},
		{&intel, "r300", "fixed counter"},
		{&intel_guest, "cycles", "no counters"},
	};
	for (size_t i = 0; i < TT_COUNT(cases); i++) {
		TT_CLEANUP(tt_error_freep)
		struct tt_error *error =
			encode(cases[i].cpuid, cases[i].text, &(struct tt_selector){0});
		if (!error || !strstr(tt_error_cause(error), cases[i].cause) ||
		    !*tt_error_remedy(error))
			fail_msg("%s: %s", cases[i].text,
				 error ? tt_error_cause(error) : "accepted");
	}
}

TEST(software_events_groups_and_names_parse_as_ever)
{
	struct tt_processor processor = tt_processor_describe(&zen4);
	TT_CLEANUP(tt_events_free) tt_events events = {0};
	assert_ok(tt_events_parse_for(
		&processor, "task-clock,voluntary-switches,{cycles,cpu/event=0xc0,name=Retired/}",
		&events));
	assert_int_equal(events.count, 4);
	for (size_t i = 0; i < events.count; i++) {
		assert_int_equal(tt_event_needs_bank(&events.items[i]), i >= 2);
		assert_int_equal(events.items[i].group, i >= 2);
	}
	assert_string_equal(events.items[3].name, "Retired");
}

TEST(family_15h_constraints_hold_for_every_code)
{
	static const uint8_t by_row[16] = {0x38, 0x38, 0x3f, 0x3f, 0x3f, 0x3f, 7, 7,
					   7,	 7,    0,    0,	   0x3f, 7,    0, 0};
	static const uint8_t exceptions[0x1000] = {
		[0x003] = 8,	[0x00b] = 8,	[0x00d] = 8,	[0x023] = 7,	[0x031] = 7,
		[0x043] = 7,	[0x045] = 7,	[0x046] = 7,	[0x054] = 7,	[0x055] = 7,
		[0x02d] = 8,	[0x02e] = 9,	[0x1c0] = 0x38, [0x08f] = 1,	[0x187] = 1,
		[0x188] = 1,	[0x0db] = 0x3f, [0x0dc] = 0x3f, [0x0dd] = 0x3f, [0x0de] = 0x3f,
		[0x0df] = 0x3f, [0x1d6] = 0x3f, [0x1d8] = 0x3f,
	};
	static const unsigned by_mask[][3] = {
		{0x000, 0x0f, 0x38}, {0x000, 0xf0, 0x38}, {0x000, 0x11, 8},   {0x004, 0x03, 8},
		{0x031, 0x03, 0},    {0x104, 0x03, 0x38}, {0x131, 0x03, 0x3f}};
	struct tt_processor processor = tt_processor_describe(&bulldozer);
	for (unsigned code = 0; code < TT_COUNT(exceptions); code++)
		assert_int_equal(tt_core_counters_for(&processor, code, 1),
				 exceptions[code] ? exceptions[code] : by_row[code >> 4 & 0xf]);
	for (size_t i = 0; i < TT_COUNT(by_mask); i++)
		assert_int_equal(tt_core_counters_for(&processor, by_mask[i][0], by_mask[i][1]),
				 by_mask[i][2]);
}

struct reference {
	const char *name; /* libpfm4's. */
	const struct tt_cpuid *cpuid;
	const char *pmu;
	uint64_t filled_in; /* What libpfm4 leaves to the driver. */
};

struct tally {
	unsigned agreed, wrong;
};

static void compare(const struct reference *reference, const char *text, uint64_t expected,
		    struct tally *tally)
{
	struct tt_selector selector = {0};
	TT_CLEANUP(tt_error_freep)
	struct tt_error *error = encode(reference->cpuid, text, &selector);
	if (!error && selector.value == expected) {
		tally->agreed++;
		return;
	}
	tally->wrong++;
	printf("%s: %#" PRIx64 ", not %#" PRIx64 " %s\n", text, selector.value, expected,
	       error ? tt_error_cause(error) : "");
}

static bool find_mask(const struct tt_pfm_event *event, int index, struct tt_pfm_attribute *mask)
{
	*mask = (struct tt_pfm_attribute){.size = sizeof(*mask)};
	return !tt_pfm_load()->get_event_attr_info(event->index, index, TT_PFM_REGISTERS, mask) &&
	       mask->type == TT_PFM_UNIT_MASK;
}

/* libpfm4 adds default masks to the one that is asked for, and its full name lists them. */
static uint64_t masks_named(const struct tt_pfm_event *event, const char *full_name)
{
	uint64_t masks = 0;
	for (int i = 0; i < event->attribute_count; i++) {
		struct tt_pfm_attribute mask;
		if (!find_mask(event, i, &mask))
			continue;
		size_t length = strlen(mask.name);
		for (const char *at = strstr(full_name, "::") + 1; (at = strchr(at + 1, ':'));)
			if (strcspn(at + 1, ":") == length && !strncmp(at + 1, mask.name, length))
				masks |= mask.code;
	}
	return masks;
}

/* Both its name and our spelling of the table's code and mask must give libpfm4's value. */
static void compare_forms(const struct reference *reference, const struct tt_pfm_event *event,
			  const struct tt_pfm_attribute *mask, struct tally *tally)
{
	static const struct {
		const char *theirs, *terms, *ours;
	} forms[] = {
		{"", "", ""},
		{":u=1", "", "u"},
		{":k=1:c=2:i=1:e=1", ",cmask=2,inv,edge", "k"},
		{":u=1:k=1:g=1", "", "G"},
		{":u=1:h=1", "", "uH"},
	};
	bool of_core = !strcmp(reference->pmu, "cpu");
	bool of_node = !reference->cpuid->extended_features && (event->code & 0xff) >= 0xe0;
	size_t count = of_core && !of_node ? TT_COUNT(forms) : 1;
	for (size_t i = 0; i < count; i++) {
		char theirs[TT_EVENT_NAME_LIMIT], ours[TT_EVENT_NAME_LIMIT];
		(void)snprintf(theirs, sizeof(theirs), "%s%s%s%s", event->name, mask ? ":" : "",
			       mask ? mask->name : "", forms[i].theirs);
		uint64_t value = 0;
		TT_AUTO_FREE char *full_name = NULL;
		struct tt_pfm_registers registers = {.values = &value,
						     .full_name = &full_name,
						     .size = sizeof(registers),
						     .count = 1};
		if (tt_pfm_load()->get_os_event_encoding(theirs, TT_PFM_USER_AND_KERNEL,
							 TT_PFM_REGISTERS, &registers))
			continue; /* Not on this revision. */
		value = (value & ~(uint64_t)ENABLE_AND_INTERRUPT) | reference->filled_in;
		if (!of_core) /* These banks have no such bits, and the kernel drops them too. */
			value &= ~(uint64_t)USER_AND_KERNEL;
		(void)snprintf(ours, sizeof(ours), "%s/event=%#" PRIx64 ",umask=%#" PRIx64 "%s/%s",
			       reference->pmu, event->code, masks_named(event, full_name),
			       forms[i].terms, forms[i].ours);
		compare(reference, ours, value, tally);
		compare(reference, theirs, value, tally);
	}
}

static void compare_event(const struct reference *reference, int index, struct tally *tally)
{
	const struct tt_pfm *pfm = tt_pfm_load();
	struct tt_pfm_event event = {.size = sizeof(event)};
	if (pfm->get_event_info(index, TT_PFM_REGISTERS, &event))
		return;
	bool has_masks = false;
	for (int i = 0; i < event.attribute_count; i++) {
		struct tt_pfm_attribute mask;
		if (!find_mask(&event, i, &mask))
			continue;
		has_masks = true;
		compare_forms(reference, &event, &mask, tally);
	}
	if (!has_masks)
		compare_forms(reference, &event, NULL, tally);
}

/* Gives an exit status. libpfm4 chooses its processor once for each process. */
static int compare_all(const struct reference *reference)
{
	setenv("LIBPFM_FORCE_PMU", reference->name, 1);
	const struct tt_pfm *pfm = tt_pfm_load();
	for (int number = 1; pfm && number < 4096; number++) {
		struct tt_pfm_pmu pmu = {.size = sizeof(pmu)};
		if (pfm->get_pmu_info(number, &pmu) || !pmu.present ||
		    strcmp(pmu.name, reference->name) != 0)
			continue;
		struct tally tally = {0};
		for (int index = pmu.first_event; index >= 0; index = pfm->get_event_next(index))
			compare_event(reference, index, &tally);
		printf("%s: %u agree, %u differ\n", pmu.name, tally.agreed, tally.wrong);
		return tally.wrong || !tally.agreed;
	}
	printf("%s: skipped, for libpfm4 is not installed or lacks it\n", reference->name);
	return SKIPPED;
}

TEST(encodings_agree_with_libpfm4)
{
	static const struct reference references[] = {
		{"amd64_k8_revf", &k8, "cpu", 0},
		{"amd64_fam10h_shanghai", &k10, "cpu", 0},
		{"amd64_fam15h_interlagos", &bulldozer, "cpu", 0},
		{"amd64_fam15h_nb", &bulldozer, "amd_nb", 0},
		{"amd64_fam17h_zen1", &zen1, "cpu", 0},
		{"amd64_fam17h_zen2", &zen2, "cpu", 0},
		{"amd64_fam19h_zen3", &zen3, "cpu", 0},
		{"amd64_fam19h_zen3_l3", &zen3, "amd_l3", 0x0300c00000000000},
		{"amd64_fam19h_zen4", &zen4, "cpu", 0},
	};
	unsigned compared = 0, failed = 0;
	for (size_t i = 0; i < TT_COUNT(references); i++) {
		(void)fflush(stdout);
		pid_t child = fork();
		if (!child) {
			int result = compare_all(&references[i]);
			(void)fflush(stdout);
			_exit(result);
		}
		int status = 0;
		assert_int_equal(waitpid(child, &status, 0), child);
		compared += status == 0;
		failed += status != 0 && status != W_EXITCODE(SKIPPED, 0);
	}
	assert_int_equal(failed, 0);
	if (!compared)
		skip();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(encodings_agree_with_libpfm4), /* Before anything loads it. */
		cmocka_unit_test(spellings_give_the_documented_bits),
		cmocka_unit_test(what_a_bank_cannot_do_is_refused_with_a_remedy),
		cmocka_unit_test(software_events_groups_and_names_parse_as_ever),
		cmocka_unit_test(family_15h_constraints_hold_for_every_code),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
