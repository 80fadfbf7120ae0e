/* overflow_probe ROUNDS: prints the nanoseconds that an empty callback adds to a page fault, a line
 * for each way in each round. The ways take turns, so that a drift in speed touches all alike. */
#include <err.h>
#include <papi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ticktally/overflow.h>
#include <time.h>
#include <unistd.h>

enum {
	FAULTS = 2000
};

static volatile long calls;
static int papi_set = PAPI_NULL;

static void our_callback(const struct tt_overflow_info *info, void *context)
{
	(void)info, (void)context;
	calls++;
}

static void papi_callback(int set, void *address, long long events, void *context)
{
	(void)set, (void)address, (void)events, (void)context;
	calls++;
}

static struct tt_overflow *open_ours(enum tt_overflow_delivery delivery)
{
	struct tt_overflow *ours;
	struct tt_overflow_opts opts = {.size = sizeof(opts), .delivery = delivery};
	struct tt_error *error =
		tt_overflow_open("page-faults", 1, our_callback, NULL, &opts, &ours);
	if (error)
		errx(1, "%s", tt_error_cause(error));
	return ours;
}

static void open_papi(void)
{
	int event;
	if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
	    PAPI_create_eventset(&papi_set) ||
	    PAPI_event_name_to_code("perf::PAGE-FAULTS", &event) ||
	    PAPI_add_event(papi_set, event) || PAPI_overflow(papi_set, event, 1, 0, papi_callback))
		errx(1, "PAPI cannot call back on page faults");
}

/* NULL is PAPI. */
static void turn(struct tt_overflow *ours, bool on)
{
	long long count;
	if (ours ? (on ? tt_overflow_enable(ours) : tt_overflow_disable(ours)) != NULL
		 : (on ? PAPI_start(papi_set) : PAPI_stop(papi_set, &count)) != PAPI_OK)
		errx(1, "cannot start or stop the event");
}

static long long time_faults(void)
{
	size_t page = (size_t)getpagesize(), size = FAULTS * page;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		err(1, "mmap");
	madvise(pages, size, MADV_NOHUGEPAGE);
	struct timespec began, ended;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &began);
	for (size_t offset = 0; offset < size; offset += page)
		*(volatile char *)(pages + offset) = 1;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ended);
	munmap(pages, size);
	return (ended.tv_sec - began.tv_sec) * 1000000000LL + ended.tv_nsec - began.tv_nsec;
}

static void time_way(const char *way, struct tt_overflow *ours)
{
	long long without = time_faults();
	calls = 0;
	turn(ours, true);
	long long with = time_faults();
	turn(ours, false);
	if (calls < FAULTS)
		errx(1, "%s gave %ld callbacks for %d faults", way, calls, FAULTS);
	printf("%s\t%f\n", way, (double)(with - without) / FAULTS);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(1, "usage: overflow_probe ROUNDS");
	cpu_set_t one = {0};
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		err(1, "cannot stay on one CPU");
	struct tt_overflow *usual = open_ours(TT_DELIVERY_AUTO);
	struct tt_overflow *directed = open_ours(TT_DELIVERY_SIGNAL);
	open_papi();
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
		time_way("ticktally", usual);
		time_way("directed signal", directed);
		time_way("PAPI_overflow", NULL);
	}
	return 0;
}
