/* Takes page faults in a child, in phases: steady_faults THREADS SECONDS:FAULTS_A_SECOND...
 * A rate of 0 is as fast as it can. It prints how many faults there were in all. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	PAGES = 64,
	MOST_THREADS = 16
};

static double seconds_now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) static void fault_for(double seconds, double rate)
{
	size_t page = (size_t)getpagesize();
	char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	if (memory == MAP_FAILED)
		exit(1);
	double start = seconds_now();
	size_t done = 0;
	for (double elapsed; (elapsed = seconds_now() - start) < seconds;) {
		if (rate > 0 && (double)done > elapsed * rate)
			continue;
		((volatile char *)memory)[done % PAGES * page] = 1;
		if (++done % PAGES == 0)
			madvise(memory, PAGES * page, MADV_DONTNEED);
	}
	munmap(memory, PAGES * page);
}

static void *run_phases(void *phases)
{
	for (char **phase = phases; *phase; phase++) {
		char *colon;
		double seconds = strtod(*phase, &colon);
		fault_for(seconds, *colon ? strtod(colon + 1, NULL) : 0);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	if (count < 1 || count > MOST_THREADS) {
		fputs("usage: steady_faults THREADS SECONDS:FAULTS_A_SECOND...\n", stderr);
		return 2;
	}
	if (fork() != 0) {
		int status;
		struct rusage child, own;
		if (wait3(&status, 0, &child) < 0 || getrusage(RUSAGE_SELF, &own))
			return 1;
		printf("%ld\n", child.ru_minflt + child.ru_majflt + own.ru_minflt + own.ru_majflt);
		return status != 0;
	}
	pthread_t threads[MOST_THREADS];
	for (long i = 1; i < count; i++)
		if (pthread_create(&threads[i], NULL, run_phases, argv + 2))
			return 1;
	run_phases(argv + 2);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
