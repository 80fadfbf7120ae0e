/* stolen_probe KIB SECONDS: spins below that much stack, and prints the percentage of its time that
 * interruptions took. That is far less noisy than comparing two wall times. */
#include <alloca.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Shorter gaps are the loop itself; longer ones are the host or other programs. */
enum {
	SHORTEST_GAP = 500,
	LONGEST_GAP = 500000
};

static int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	size_t size = strtoul(argv[1], NULL, 10) * 1024 + 1;
	char *padding = memset(alloca(size), 1, size);
	__asm__ volatile("" : : "r"(padding) : "memory");
	int64_t span = (int64_t)(strtod(argv[2], NULL) * 1e9);
	int64_t stolen = 0;
	for (int64_t last = now(), end = last + span; last < end;) {
		int64_t gap = now() - last;
		stolen += gap > SHORTEST_GAP && gap < LONGEST_GAP ? gap : 0;
		last += gap;
	}
	printf("%f\n", 100 * (double)stolen / (double)span);
	return 0;
}
