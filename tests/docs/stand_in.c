/* Plays every program that the manual's examples name. It has the functions, the thread and the
 * events that they ask about, and works for STAND_IN_MS of CPU time in all. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	DEFAULT_MS = 40
};

static long thread_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static __attribute__((noinline)) void lex(long ms)
{
	for (long end = thread_ms() + ms; thread_ms() < end;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

static __attribute__((noinline)) void parse(long ms)
{
	for (int i = 0; i < 2000; i++)
		*(volatile char *)sbrk(PAGE) = 1;
	lex(ms);
}

static __attribute__((noinline)) void *emit(void *ms)
{
	pthread_setname_np(pthread_self(), "worker");
	lex(*(long *)ms);
	return NULL;
}

int main(void)
{
	const char *setting = getenv("STAND_IN_MS");
	long half = (setting ? strtol(setting, NULL, 10) : DEFAULT_MS) / 2;
	parse(half);
	pthread_t worker;
	return pthread_create(&worker, NULL, emit, &half) || pthread_join(worker, NULL);
}
