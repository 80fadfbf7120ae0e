/* crowd MODE [COUNT]: a process to attach to. It prints a line when it is ready, and ends when its
 * input does.
 *   split      a thread that spends 3 parts of its time in heavy and 1 in light
 *   headless   the same, after the main thread has ended
 *   idle N     N threads that each burn 2 ms in woken once a byte arrives; prints a line after that
 *   births N   N lines of threads, each thread starting the next; once a byte arrives, the last of
 *              each line burns 40 ms under the name "line-K", and a line is printed */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

static sem_t go, done;
static atomic_bool settled;

static void start(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 << 10);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	MUST(!pthread_create(&thread, &attributes, run, argument));
}

static void say(const char *text)
{
	puts(text);
	fflush(stdout);
}

FRAME static void heavy(void)
{
	BURN(9);
}

FRAME static void light(void)
{
	BURN(3);
}

FRAME static void *split(void *unused)
{
	while (!settled) {
		heavy();
		light();
	}
	return unused;
}

FRAME static void *woken(void *unused)
{
	sem_wait(&go);
	BURN(2);
	sem_post(&done);
	return unused;
}

FRAME static void *descend(void *name)
{
	if (!settled) {
		usleep(300);
		start(descend, name);
		return NULL;
	}
	pthread_setname_np(pthread_self(), name);
	BURN(40);
	sem_post(&done);
	return NULL;
}

static void *end_with_input(void *unused)
{
	while (getchar() != EOF)
		continue;
	exit(0);
	return unused;
}

int main(int argc, char **argv)
{
	static char names[64][16];
	long count = argc > 2 ? NUMBER(argv[2]) : 0;
	sem_init(&go, 0, 0);
	sem_init(&done, 0, 0);
	for (long i = 0; i < count; i++) {
		snprintf(names[i % 64], sizeof(names[0]), "line-%ld", i % 64);
		start(strcmp(argv[1], "idle") ? descend : woken, names[i % 64]);
	}
	if (!count)
		start(split, NULL);
	say("ready");
	if (!strcmp(argv[1], "headless")) {
		start(end_with_input, NULL);
		pthread_exit(NULL);
	}
	if (count && getchar() != EOF) {
		settled = true;
		for (long i = 0; i < count; i++) {
			sem_post(&go);
			sem_wait(&done);
		}
		say("done");
	}
	end_with_input(NULL);
}
