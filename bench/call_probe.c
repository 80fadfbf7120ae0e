/* call_probe FAMILY COUNT|FILE: prints the nanoseconds that each of a family of library calls
 * takes, a line for each in each round. A "papi-" family prints nothing if PAPI cannot do it. */
#include <err.h>
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ticktally/annotate.h>
#include <ticktally/diff.h>
#include <ticktally/doctor.h>
#include <ticktally/merge.h>
#include <ticktally/processor.h>
#include <ticktally/ranks.h>
#include <ticktally/record.h>
#include <ticktally/text.h>
#include <ticktally/ticktally.h>
#include <time.h>
#include <unistd.h>

enum {
	MOST = 1000,
	ROUNDS = 25,
	BUDGET_NS = 300000000,
	CHEAP = 100 /* Repeats of a call that takes no longer than reading the clock. */
};

static const char *const our_events[] = {"task-clock", "page-faults", "context-switches",
					 "cpu-migrations"};
static const char *const papi_events[] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS",
					  "perf::CONTEXT-SWITCHES", "perf::CPU-MIGRATIONS"};
static const char *file;
static char names[MOST][16], events[MOST * 20];
static int count;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

#define TIME_MEAN(call, repeats, ...)                          \
	do {                                                   \
		double began = now();                          \
		for (int turn = 0; turn < (repeats); turn++) { \
			__VA_ARGS__;                           \
		}                                              \
		double mean = (now() - began) / (repeats);     \
		printf("%s\t%f\n", call, mean);                \
	} while (0)
#define TIME(call, ...) TIME_MEAN(call, 1, __VA_ARGS__)
#define TIME_ALL(call, ...) \
	TIME(               \
		call, for (int i = 0; i < count; i++) { __VA_ARGS__; })

static void must(struct tt_error *error)
{
	if (error)
		errx(1, "%s", tt_error_cause(error));
}

static void papi(int status)
{
	if (status != PAPI_OK)
		errx(1, "PAPI: %s", PAPI_strerror(status));
}

static void counters(void)
{
	static uint64_t values[MOST];
	static struct tt_count counts[MOST];
	struct tt_counters *set;
	TIME("open", must(tt_counters_open(events, NULL, &set)));
	TIME("enable", must(tt_counters_enable(set)));
	TIME_MEAN("read", CHEAP, must(tt_counters_read(set, values)));
	TIME_MEAN("read_counts", CHEAP, must(tt_counters_read_counts(set, counts)));
	TIME_MEAN("reset", CHEAP, must(tt_counters_reset(set)));
	TIME("disable", must(tt_counters_disable(set)));
	TIME("close", tt_counters_close(set));
}

static int open_papi_set(int first, int size)
{
	int set = PAPI_NULL;
	papi(PAPI_create_eventset(&set));
	for (int i = first; i < first + size; i++)
		if (PAPI_add_named_event(set, papi_events[i % 4]) != PAPI_OK)
			exit(0);
	return set;
}

static void close_papi_set(int set)
{
	papi(PAPI_cleanup_eventset(set));
	papi(PAPI_destroy_eventset(&set));
}

static void papi_counters(void)
{
	static long long values[MOST];
	int set;
	TIME("open", set = open_papi_set(0, count));
	TIME("enable", papi(PAPI_start(set)));
	TIME_MEAN("read", CHEAP, papi(PAPI_read(set, values)));
	TIME_MEAN("reset", CHEAP, papi(PAPI_reset(set)));
	TIME("disable", papi(PAPI_stop(set, values)));
	TIME("close", close_papi_set(set));
}

static void our_callback(const struct tt_overflow_info *info, void *context)
{
	(void)info, (void)context;
}

static void papi_callback(int set, void *address, long long vector, void *context)
{
	(void)set, (void)address, (void)vector, (void)context;
}

/* One at a time is enabled, since PAPI allows no more. */
static void overflow(void)
{
	static struct tt_overflow *all[MOST];
	uint64_t total;
	TIME_ALL("open",
		 must(tt_overflow_open("page-faults", 1000, our_callback, NULL, NULL, &all[i])));
	TIME_ALL("enable and disable", must(tt_overflow_enable(all[i])),
		 must(tt_overflow_disable(all[i])));
	TIME_ALL("set_period", must(tt_overflow_set_period(all[i], 2000)));
	TIME_ALL("freeze and unfreeze", must(tt_overflow_freeze(all[i])),
		 must(tt_overflow_unfreeze(all[i])));
	TIME_ALL("count", must(tt_overflow_count(all[i], &total)));
	TIME_ALL("close", tt_overflow_close(all[i]));
}

static void papi_overflow(void)
{
	static int all[MOST];
	long long total;
	int event;
	papi(PAPI_event_name_to_code(papi_events[1], &event));
	TIME_ALL("open", all[i] = open_papi_set(1, 1),
		 papi(PAPI_overflow(all[i], event, 1000, 0, papi_callback)));
	TIME_ALL("enable and disable", papi(PAPI_start(all[i])), papi(PAPI_stop(all[i], &total)));
	TIME_ALL("set_period", papi(PAPI_overflow(all[i], event, 2000, 0, papi_callback)));
	TIME_ALL("close", close_papi_set(all[i]));
}

static void regions(void)
{
	struct tt_regions *table;
	TIME("start", must(tt_regions_start("context-switches")));
	TIME_ALL("first pairs", tt_region_begin(names[i]), tt_region_end(names[i]));
	TIME_ALL("pairs", tt_region_begin(names[i]), tt_region_end(names[i]));
	TIME("stop", tt_regions_stop());
	TIME("fetch", must(tt_regions_fetch(0, &table)));
	if (table->region_count != (size_t)count)
		errx(1, "regions are missing");
	tt_regions_free(table);
}

static void papi_regions(void)
{
	TIME_ALL("pairs", papi(PAPI_hl_region_begin(names[i])), papi(PAPI_hl_region_end(names[i])));
}

static void labels(void)
{
	TIME_ALL("set", tt_label_set("request", names[i]));
}

static void runs(void)
{
	char *words[] = {"true", NULL};
	struct tt_run *run;
	TIME("prepare", must(tt_run_prepare(words, events, NULL, &run)));
	TIME("start and wait", must(tt_run_start(run)), tt_run_wait(run, UINT64_MAX));
	TIME("close", tt_run_close(run));
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void profiler(void)
{
	static int threads;
	for (pthread_t thread; threads < count; threads++)
		if (pthread_create(&thread, NULL, idle, NULL))
			errx(1, "cannot start a thread");
	struct tt_profiler *self;
	TIME("start", must(tt_profiler_start(NULL, &self)));
	TIME("stop", must(tt_profiler_stop(self)));
}

static void statistics(void)
{
	struct tt_spread spread = {0};
	TIME_ALL("spread_add", tt_spread_add(&spread, i));
}

static void text(void)
{
	static char escaped[sizeof(events)];
	TIME_MEAN("escape", CHEAP, tt_text_escape(escaped, sizeof(escaped), events));
	TIME_ALL("distance", tt_text_distance("name-x", names[i]));
}

static void machine(void)
{
	struct tt_catalogue *catalogue;
	struct tt_diagnosis *diagnosis;
	struct tt_cpu *cpu;
	TIME("catalogue", must(tt_catalogue_open(NULL, &catalogue)), tt_catalogue_close(catalogue));
	TIME("diagnosis", must(tt_diagnosis_open(&diagnosis)), tt_diagnosis_close(diagnosis));
	TIME("cpu", must(tt_cpu_open(&cpu)), tt_cpu_close(cpu));
}

static void iterate(const struct tt_profile *profile)
{
	struct tt_samples *samples;
	must(tt_samples_open(profile, &samples));
	while (tt_samples_next(samples))
		while (tt_samples_next_call(samples))
			continue;
	tt_samples_close(samples);
}

static void merge(const struct tt_profile *profile)
{
	struct tt_merger *merger;
	must(tt_merger_open("merged.tally", &merger));
	must(tt_merger_add(merger, profile));
	must(tt_merger_finish(merger));
	tt_merger_close(merger);
}

static void analyse(const struct tt_selection *all)
{
	struct tt_tree_opts callers = {sizeof(callers), .threshold = 0.01, .callers = true};
	struct tt_annotation_opts hot = {sizeof(hot), .function = "hot"};
	struct tt_spread_opts hosts = {sizeof(hosts), .key = "host"};
	struct tt_table *table;
	struct tt_tree *tree;
	struct tt_spread_table *spread;
	struct tt_diff *diff;
	struct tt_annotation *listing;
	TIME("table", must(tt_table_open(all, NULL, &table)), tt_table_close(table));
	TIME("tree", must(tt_tree_open(all, NULL, &tree)), tt_tree_close(tree));
	TIME("callers", must(tt_tree_open(all, &callers, &tree)), tt_tree_close(tree));
	TIME("spread", must(tt_spread_open(all, &hosts, &spread)), tt_spread_close(spread));
	TIME("diff", must(tt_diff_open(all, all, &diff)), tt_diff_close(diff));
	TIME("annotation", must(tt_annotation_open(all, &hot, &listing)),
	     tt_annotation_close(listing));
	FILE *nowhere = fopen("/dev/null", "we");
	if (!nowhere)
		err(1, "/dev/null");
	const char *format;
	for (size_t i = 0; (format = tt_export_format_name(i)); i++)
		TIME(format, must(tt_export(all, format, NULL, nowhere)));
	fclose(nowhere);
}

static void profile(void)
{
	struct tt_profile *opened;
	struct tt_selection *all;
	TIME("open", must(tt_profile_open(file, NULL, &opened)));
	TIME("info", tt_profile_info(opened));
	TIME("iterate", iterate(opened));
	TIME("merge", merge(opened));
	TIME("selection", must(tt_selection_open(opened, NULL, &all)));
	analyse(all);
	TIME("close", tt_selection_close(all), tt_profile_close(opened));
}

static const struct {
	const char *name;
	void (*run)(void);
} families[] = {
	{"counters", counters}, {"papi-counters", papi_counters},
	{"overflow", overflow}, {"papi-overflow", papi_overflow},
	{"regions", regions},	{"papi-regions", papi_regions},
	{"labels", labels},	{"runs", runs},
	{"profiler", profiler}, {"statistics", statistics},
	{"text", text},		{"machine", machine},
	{"profile", profile},
};

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(1, "usage: call_probe FAMILY COUNT|FILE");
	file = argv[2];
	count = (int)strtol(argv[2], NULL, 10);
	if (count > MOST && strcmp(argv[1], "statistics") != 0)
		errx(1, "the count may be at most %d", MOST);
	char *end = events;
	for (int i = 0; i < count && i < MOST; i++) {
		snprintf(names[i], sizeof(names[i]), "name-%d", i);
		end = stpcpy(stpcpy(end, i ? "," : ""), our_events[i % 4]);
	}
	if (strstr(argv[1], "papi") && PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
		errx(1, "PAPI does not start");
	for (size_t i = 0; i < sizeof(families) / sizeof(*families); i++) {
		if (strcmp(argv[1], families[i].name) != 0)
			continue;
		double began = now();
		for (int round = 0; round < ROUNDS && now() - began < BUDGET_NS; round++)
			families[i].run();
		return 0;
	}
	errx(1, "no family is named %s", argv[1]);
}
