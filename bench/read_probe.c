/* read_probe USER ROUNDS EVENTS READER...: prints each reader's median nanoseconds for one read of
 * the calling thread's EVENTS, or nothing for one that cannot count them. USER is "same" or
 * "nobody". The readers take turns, so that a drift in the machine's speed touches all alike. */
#include <ctype.h>
#include <err.h>
#include <grp.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ticktally/counters.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
	READS = 5000,
	MOST_ROUNDS = 201,
	MOST_EVENTS = 16,
	NOBODY = 65534,
};

static const struct event {
	const char *name;
	uint32_t type;
	uint64_t config;
} known_events[] = {
	{"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
	{"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
	{"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
	{"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
	{"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
	{"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
	{"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
	{"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
	{"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
	{"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
};

struct probe {
	const char *list;
	const struct event *events[MOST_EVENTS];
	size_t event_count;
	struct tt_counters *counters;
	int papi_set, single_fd, group_fd;
};

static bool open_ours(struct probe *probe)
{
	struct tt_error *error = tt_counters_open(probe->list, NULL, &probe->counters)
					 ?: tt_counters_enable(probe->counters);
	if (error)
		warnx("%s", tt_error_cause(error));
	tt_error_free(error);
	return !error;
}

static void read_ours(const struct probe *probe)
{
	uint64_t values[MOST_EVENTS];
	for (int i = 0; i < READS; i++)
		if (tt_counters_read(probe->counters, values))
			errx(1, "tt_counters_read failed");
}

static bool open_papi(struct probe *probe)
{
	probe->papi_set = PAPI_NULL;
	int code = PAPI_library_init(PAPI_VER_CURRENT);
	if (code == PAPI_VER_CURRENT)
		code = PAPI_create_eventset(&probe->papi_set);
	for (size_t i = 0; i < probe->event_count && code == PAPI_OK; i++) {
		char name[64];
		snprintf(name, sizeof(name), "perf::%s", probe->events[i]->name);
		for (char *letter = strrchr(name, ':'); *letter; letter++)
			*letter = (char)toupper(*letter);
		code = PAPI_add_named_event(probe->papi_set, name);
	}
	if (code == PAPI_OK)
		code = PAPI_start(probe->papi_set);
	if (code != PAPI_OK)
		warnx("PAPI: %s", PAPI_strerror(code));
	return code == PAPI_OK;
}

static void read_papi(const struct probe *probe)
{
	long long values[MOST_EVENTS];
	for (int i = 0; i < READS; i++)
		if (PAPI_read(probe->papi_set, values) != PAPI_OK)
			errx(1, "PAPI_read failed");
}

static int open_raw(const struct event *event, uint64_t format, int leader)
{
	struct perf_event_attr attr = {.size = sizeof(attr),
				       .type = event->type,
				       .config = event->config,
				       .read_format = format,
				       .exclude_kernel = 1,
				       .exclude_hv = 1};
	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
}

static void read_raw(int fd)
{
	uint64_t values[MOST_EVENTS + 1];
	for (int i = 0; i < READS; i++)
		if (read(fd, values, sizeof(values)) <= 0)
			err(1, "read");
}

/* The cheapest read() there is: of the first event alone. */
static bool open_single(struct probe *probe)
{
	probe->single_fd = open_raw(probe->events[0], 0, -1);
	return probe->single_fd >= 0;
}

static void read_single(const struct probe *probe)
{
	read_raw(probe->single_fd);
}

static bool open_group(struct probe *probe)
{
	probe->group_fd = open_raw(probe->events[0], PERF_FORMAT_GROUP, -1);
	bool opened = probe->group_fd >= 0;
	for (size_t i = 1; opened && i < probe->event_count; i++)
		opened = open_raw(probe->events[i], PERF_FORMAT_GROUP, probe->group_fd) >= 0;
	return opened;
}

static void read_group(const struct probe *probe)
{
	read_raw(probe->group_fd);
}

static struct reader {
	const char *name;
	bool (*open)(struct probe *probe);
	void (*read_many)(const struct probe *probe);
	bool ready;
	double times[MOST_ROUNDS];
} readers[] = {
	{.name = "ticktally", .open = open_ours, .read_many = read_ours},
	{.name = "PAPI_read", .open = open_papi, .read_many = read_papi},
	{.name = "read()", .open = open_single, .read_many = read_single},
	{.name = "group read()", .open = open_group, .read_many = read_group},
};

static void find_events(struct probe *probe)
{
	char *copy = strdup(probe->list);
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		size_t i = 0;
		while (i < COUNT(known_events) && strcmp(name, known_events[i].name) != 0)
			i++;
		if (i == COUNT(known_events) || probe->event_count == MOST_EVENTS)
			errx(1, "%s is unknown, or one event too many", name);
		probe->events[probe->event_count++] = &known_events[i];
	}
	free(copy);
	if (!probe->event_count)
		errx(1, "there are no events");
}

static void settle(const char *user)
{
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot stay on one CPU");
	/* Dumpable, as it would be had that user started it. */
	if (strcmp(user, "nobody") == 0 &&
	    (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY) || prctl(PR_SET_DUMPABLE, 1)))
		err(1, "cannot become nobody");
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int compare_times(const void *a, const void *b)
{
	double difference = *(const double *)a - *(const double *)b;
	return (difference > 0) - (difference < 0);
}

int main(int argc, char **argv)
{
	size_t rounds = argc > 4 ? strtoul(argv[2], NULL, 10) : 0;
	if (!rounds || rounds > MOST_ROUNDS)
		errx(1, "usage: read_probe same|nobody ROUNDS EVENTS READER...");
	struct probe probe = {.list = argv[3]};
	struct reader *end = readers + COUNT(readers);
	find_events(&probe);
	settle(argv[1]);
	for (struct reader *reader = readers; reader < end; reader++)
		for (int i = 4; i < argc; i++)
			if (strcmp(argv[i], reader->name) == 0)
				reader->ready = reader->open(&probe);
	for (size_t round = 0; round < rounds; round++)
		for (struct reader *reader = readers; reader < end; reader++)
			if (reader->ready) {
				double began = now();
				reader->read_many(&probe);
				reader->times[round] = (now() - began) / READS;
			}
	for (struct reader *reader = readers; reader < end; reader++)
		if (reader->ready) {
			qsort(reader->times, rounds, sizeof(double), compare_times);
			printf("%s\t%f\n", reader->name, reader->times[rounds / 2]);
		}
	return 0;
}
