/* Counts what a few naps cost.
 *
 *     cc count.c $(pkg-config --cflags --libs ticktally)
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

#include <ticktally/ticktally.h>

static void check(struct tt_error *error)
{
	if (!error)
		return;
	(void)fprintf(stderr, "%s\n%s\n", tt_error_cause(error), tt_error_remedy(error));
	tt_error_free(error);
	exit(EXIT_FAILURE);
}

int main(void)
{
	struct tt_counters *counters;
	check(tt_counters_open("context-switches,task-clock", NULL, &counters));
	check(tt_counters_enable(counters));
	for (int i = 0; i < 10; i++)
		(void)thrd_sleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
	uint64_t values[2];
	check(tt_counters_read(counters, values));
	printf("%" PRIu64 " context switches, %" PRIu64 " ns on a CPU\n", values[0], values[1]);
	tt_counters_close(counters);
}
