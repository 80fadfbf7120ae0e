/* sprawl MODE COUNT MILLISECONDS: walks seeded routes through generated functions, for that much
 * CPU time in each of COUNT threads, processes or libraries. Library K is ./libraries/K.so. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ticktally/labels.h>
#include <ticktally/regions.h>
#include <time.h>
#include <unistd.h>

typedef void walk_fn(uint64_t seed);
walk_fn walk;

static long milliseconds;

static long thread_milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void work(walk_fn *walker, const char *name)
{
	uint64_t seed = (uint64_t)strtol(name, NULL, 10) << 32;
	tt_label_set("worker", name);
	tt_region_begin(name);
	for (long end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;)
		walker(seed++);
	tt_region_end(name);
}

static void *run_thread(void *name)
{
	pthread_setname_np(pthread_self(), name);
	work(walk, name);
	return NULL;
}

static void run_process(char *name, char *duration)
{
	char *words[] = {name, "threads", "1", duration, NULL};
	pid_t child;
	int status;
	if (posix_spawn(&child, "/proc/self/exe", NULL, NULL, words, environ) ||
	    waitpid(child, &status, 0) < 0 || status)
		errx(1, "a child failed");
}

static void run_library(const char *name)
{
	char path[64];
	snprintf(path, sizeof(path), "./libraries/%s.so", name);
	void *library = dlopen(path, RTLD_NOW);
	if (!library)
		errx(1, "%s", dlerror());
	work((walk_fn *)dlsym(library, "walk"), name);
}

int main(int argc, char **argv)
{
	static struct {
		char name[16];
		pthread_t thread;
	} workers[4096];
	int count = argc == 4 ? (int)strtol(argv[2], NULL, 10) : 0;
	if (count < 1 || count > 4096)
		errx(1, "usage: sprawl threads|processes|libraries COUNT MILLISECONDS");
	milliseconds = strtol(argv[3], NULL, 10);
	for (int i = 0; i < count; i++) {
		char *name = workers[i].name;
		snprintf(name, sizeof(workers[i].name), "%d-worker", i % 4096);
		if (!strcmp(argv[1], "processes"))
			run_process(name, argv[3]);
		else if (!strcmp(argv[1], "libraries"))
			run_library(name);
		else if (pthread_create(&workers[i].thread, NULL, run_thread, name))
			errx(1, "cannot start a thread");
	}
	for (int i = 0; i < count && workers[i].thread; i++)
		pthread_join(workers[i].thread, NULL);
	return 0;
}
