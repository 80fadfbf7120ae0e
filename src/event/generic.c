#include "event/generic.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define SOFTWARE(name, quantity) PERF_TYPE_SOFTWARE, TT_QUANTITY_##quantity, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, TT_QUANTITY_OTHER, PERF_COUNT_HW_##name
#define OURS(quantity) TT_TYPE_NONE, TT_QUANTITY_##quantity, 0

/* In each list of names, the usual one comes first. */
static const struct named {
	const char *names;
	uint32_t type;
	enum tt_quantity quantity;
	uint64_t config;
	const char *description;
} named[] = {
	{"task-clock", SOFTWARE(TASK_CLOCK, TASK_CLOCK), "Time that the task spent on a CPU"},
	{"cpu-clock", SOFTWARE(CPU_CLOCK, CPU_CLOCK), "Time on a CPU, by that CPU's timer"},
	{"context-switches cs", SOFTWARE(CONTEXT_SWITCHES, CONTEXT_SWITCHES),
	 "Times that the task left a CPU"},
	{"voluntary-switches voluntary-context-switches", OURS(VOLUNTARY_SWITCHES),
	 "Times that it left a CPU to wait"},
	{"involuntary-switches involuntary-context-switches", OURS(INVOLUNTARY_SWITCHES),
	 "Times that it left a CPU while able to run"},
	{"cpu-migrations migrations", SOFTWARE(CPU_MIGRATIONS, MIGRATIONS), "Moves to another CPU"},
	{"page-faults faults", SOFTWARE(PAGE_FAULTS, PAGE_FAULTS), "Page faults of either kind"},
	{"minor-faults", SOFTWARE(PAGE_FAULTS_MIN, MINOR_FAULTS), "Page faults served from memory"},
	{"major-faults", SOFTWARE(PAGE_FAULTS_MAJ, MAJOR_FAULTS),
	 "Page faults that waited for I/O"},
	{"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS, OTHER),
	 "Unaligned accesses that the kernel completed"},
	{"emulation-faults", SOFTWARE(EMULATION_FAULTS, OTHER),
	 "Instructions that the kernel emulated"},
	{"cgroup-switches", SOFTWARE(CGROUP_SWITCHES, OTHER), "Switches to another cgroup's task"},
	{"dummy", SOFTWARE(DUMMY, OTHER), "A placeholder that counts nothing"},
	{"cycles cpu-cycles", HARDWARE(CPU_CYCLES), "Processor cycles"},
	{"instructions", HARDWARE(INSTRUCTIONS), "Completed instructions"},
	{"branches branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Completed branches"},
	{"branch-misses", HARDWARE(BRANCH_MISSES), "Mispredicted branches"},
	{"cache-references", HARDWARE(CACHE_REFERENCES),
	 "Cache accesses, usually at the last level"},
	{"cache-misses", HARDWARE(CACHE_MISSES), "Cache misses, usually at the last level"},
	{"ref-cycles", HARDWARE(REF_CPU_CYCLES), "Cycles at a fixed frequency"},
	{"bus-cycles", HARDWARE(BUS_CYCLES), "Cycles of the bus clock"},
	{"stalled-cycles-frontend idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	 "Cycles spent waiting for instructions"},
	{"stalled-cycles-backend idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	 "Cycles spent waiting for data or a free unit"},
};

enum {
	LOAD = 1 << PERF_COUNT_HW_CACHE_OP_READ,
	STORE = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
	PREFETCH = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
	ANY = LOAD | STORE | PREFETCH,
};

static const struct {
	const char *names;
	unsigned operations;
	const char *description;
} caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = {"L1-dcache l1-d l1d L1-data", ANY, "Level 1 data cache"},
	[PERF_COUNT_HW_CACHE_L1I] = {"L1-icache l1-i l1i L1-instruction", LOAD | PREFETCH,
				     "Level 1 instruction cache"},
	[PERF_COUNT_HW_CACHE_LL] = {"LLC L2", ANY, "Last-level cache"},
	[PERF_COUNT_HW_CACHE_DTLB] = {"dTLB d-tlb Data-TLB", ANY, "Data TLB"},
	[PERF_COUNT_HW_CACHE_ITLB] = {"iTLB i-tlb Instruction-TLB", LOAD, "Instruction TLB"},
	[PERF_COUNT_HW_CACHE_BPU] = {"branch bpu btb bpc", LOAD, "Branch predictor"},
	[PERF_COUNT_HW_CACHE_NODE] = {"node", ANY, "This node's memory"},
};

/* The plural comes first, then the singular. */
static const char *const operations[] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = "loads load read",
	[PERF_COUNT_HW_CACHE_OP_WRITE] = "stores store write",
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = "prefetches prefetch speculative-read speculative-load",
};

static const char *const results[] = {
	[PERF_COUNT_HW_CACHE_RESULT_ACCESS] = "refs reference ops access",
	[PERF_COUNT_HW_CACHE_RESULT_MISS] = "misses miss",
};

static int word_length(const char *words)
{
	return (int)strcspn(words, " ");
}

static const char *next_word(const char *words)
{
	words += word_length(words);
	return words + (*words == ' ');
}

/* If `name` goes on at `*at` with one of `words` and then ends or has a dash, adds the word to
 * `spelling` and steps past it. */
static bool take_word(const char *name, size_t *at, const char *words, char *spelling)
{
	size_t start = *at;
	if (start && name[start++] != '-')
		return false;
	for (; *words; words = next_word(words)) {
		size_t length = (size_t)word_length(words);
		if (strncasecmp(name + start, words, length) != 0 ||
		    (name[start + length] && name[start + length] != '-'))
			continue;
		spelling[*at] = '-';
		memcpy(spelling + start, words, length);
		*at = start + length;
		spelling[*at] = '\0';
		return true;
	}
	return false;
}

/* Which of `lists` has the next word; the first when none has. */
static unsigned take_choice(const char *name, size_t *at, const char *const lists[], size_t count,
			    char *spelling)
{
	for (unsigned i = 0; i < count; i++)
		if (take_word(name, at, lists[i], spelling))
			return i;
	return 0;
}

static void set_named(const struct named *event, struct tt_generic *found)
{
	found->aliases = next_word(event->names);
	found->type = event->type;
	found->config = event->config;
	found->quantity = event->quantity;
}

static bool find_named(const char *name, struct tt_generic *found)
{
	for (size_t i = 0; i < TT_COUNT(named); i++) {
		size_t at = 0;
		if (take_word(name, &at, named[i].names, found->name) && !name[at]) {
			set_named(&named[i], found);
			return true;
		}
	}
	return false;
}

static void set_cache(unsigned cache, unsigned operation, unsigned result, struct tt_generic *found)
{
	found->type = PERF_TYPE_HW_CACHE;
	found->config = cache + operation * 0x100 + result * 0x10000;
}

static bool find_cache(const char *name, struct tt_generic *found)
{
	for (unsigned cache = 0; cache < TT_COUNT(caches); cache++) {
		size_t at = 0;
		if (!take_word(name, &at, caches[cache].names, found->name))
			continue;
		unsigned operation =
			take_choice(name, &at, operations, TT_COUNT(operations), found->name);
		unsigned result = take_choice(name, &at, results, TT_COUNT(results), found->name);
		set_cache(cache, operation, result, found);
		return !name[at] && caches[cache].operations >> operation & 1;
	}
	return false;
}

static bool find_raw(const char *name, struct tt_generic *found)
{
	if (name[0] != 'r' && name[0] != 'R')
		return false;
	const char *digits = name + (strncasecmp(name + 1, "0x", 2) ? 1 : 3);
	size_t length = strspn(digits, "0123456789abcdefABCDEF");
	if (!length || length > 16 || digits[length])
		return false;
	found->type = PERF_TYPE_RAW;
	found->config = strtoull(digits, NULL, 16);
	(void)snprintf(found->name, sizeof(found->name), "r%s%0*" PRIx64,
		       digits == name + 1 ? "" : "0x", (int)length, found->config);
	return true;
}

bool tt_generic_find(const char *name, struct tt_generic *found)
{
	*found = (struct tt_generic){.aliases = ""};
	return find_named(name, found) || find_cache(name, found) || find_raw(name, found);
}

static void describe_cache(unsigned cache, unsigned operation, bool misses,
			   struct tt_generic *found)
{
	const char *word = misses ? next_word(operations[operation]) : operations[operation];
	(void)snprintf(found->name, sizeof(found->name), "%.*s-%.*s%s",
		       word_length(caches[cache].names), caches[cache].names, word_length(word),
		       word, misses ? "-misses" : "");
	(void)snprintf(found->description, sizeof(found->description), "%s: %.*s%s",
		       caches[cache].description, word_length(word), word, misses ? " misses" : "");
	set_cache(cache, operation, misses, found);
}

bool tt_generic_at(size_t index, struct tt_generic *found)
{
	*found = (struct tt_generic){.aliases = ""};
	if (index < TT_COUNT(named)) {
		const struct named *event = &named[index];
		(void)snprintf(found->name, sizeof(found->name), "%.*s", word_length(event->names),
			       event->names);
		(void)snprintf(found->description, sizeof(found->description), "%s",
			       event->description);
		set_named(event, found);
		return true;
	}
	index -= TT_COUNT(named);
	size_t pair = index / 2;
	for (unsigned cache = 0; cache < TT_COUNT(caches); cache++)
		for (unsigned operation = 0; operation < TT_COUNT(operations); operation++)
			if (caches[cache].operations >> operation & 1 && pair-- == 0) {
				describe_cache(cache, operation, index % 2, found);
				return true;
			}
	return false;
}

enum tt_quantity tt_generic_quantity(const struct perf_event_attr *attr)
{
	for (size_t i = 0; attr->type == PERF_TYPE_SOFTWARE && i < TT_COUNT(named); i++)
		if (named[i].type == attr->type && named[i].config == attr->config)
			return named[i].quantity;
	return TT_QUANTITY_OTHER;
}
