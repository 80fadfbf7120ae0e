/* region_probe ROUNDS EVENTS: prints the nanoseconds that a pair of region calls costs, a line for
 * each kind of pair in each round. PAPI takes its events from PAPI_EVENTS. */
#include <err.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <ticktally/regions.h>

enum {
	PAIRS = 2000
};

static void our_pairs(void)
{
	for (int i = 0; i < PAIRS; i++) {
		tt_region_begin("request");
		tt_region_end("request");
	}
}

static void papi_pairs(void)
{
	for (int i = 0; i < PAIRS; i++)
		if (PAPI_hl_region_begin("request") != PAPI_OK ||
		    PAPI_hl_region_end("request") != PAPI_OK)
			errx(1, "PAPI cannot measure a region");
}

static void time_pairs(const char *kind, void (*pairs)(void))
{
	long long began = PAPI_get_real_nsec();
	pairs();
	printf("%s\t%f\n", kind, (double)(PAPI_get_real_nsec() - began) / PAIRS);
}

static void check(struct tt_error *error)
{
	if (error)
		errx(1, "%s", tt_error_cause(error));
}

static void check_measured(void)
{
	struct tt_regions *table;
	check(tt_regions_fetch(0, &table));
	if (table->region_count != 1 || table->regions->calls != 2 * (uint64_t)PAIRS)
		errx(1, "calls are missing");
	for (size_t i = 0; i < table->event_count; i++)
		if (table->regions->counts[i].state != TT_COUNT_MEASURED)
			errx(1, "%s was not counted", table->events[i].name);
	tt_regions_free(table);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(1, "usage: region_probe ROUNDS EVENTS");
	papi_pairs();
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
		check(tt_regions_start(argv[2]));
		our_pairs();
		time_pairs("ticktally", our_pairs);
		tt_regions_stop();
		check_measured();
		time_pairs("idle", our_pairs);
		time_pairs("PAPI", papi_pairs);
	}
	return 0;
}
