/* Follows its arguments: +NAME begins a region, -NAME ends one, and other words act. After `fork`,
 * `thread` and `exec`, the rest is followed there too. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ticktally/regions.h>
#include <unistd.h>

#include "burn.h"

static int is(char **word, const char *text)
{
	return strcmp(*word, text) == 0;
}

/* As a program with a stray pointer might. */
static void scribble(void)
{
	FILE *book = fopen(getenv("TICKTALLY_REGIONS"), "r+");
	for (uint32_t i = 0, noise = 1; i < 200000; i++)
		fputc((int)((noise = noise * 1664525 + 1013904223) >> 24), book);
	fclose(book);
}

static void print_own_calls(void)
{
	struct tt_regions *regions;
	if (tt_regions_fetch(0, &regions))
		abort();
	for (size_t i = 0; i < regions->region_count; i++)
		printf("%s %d\n", regions->regions[i].name, (int)regions->regions[i].calls);
	tt_regions_free(regions);
}

static void *follow(void *words)
{
	for (char **word = words; *word; word++) {
		pthread_t thread;
		if (**word == '+')
			tt_region_begin(*word + 1);
		else if (**word == '-')
			tt_region_end(*word + 1);
		else if (is(word, "nap"))
			for (int i = 0; i < 20; i++)
				usleep(1000);
		else if (is(word, "burn"))
			BURN(60)
		else if (is(word, "fork") && fork())
			wait(NULL);
		else if (is(word, "thread") && !pthread_create(&thread, NULL, follow, word + 1))
			pthread_join(thread, NULL);
		else if (is(word, "exec"))
			execv("/proc/self/exe", word);
		else if (is(word, "_exit"))
			_exit(0);
		else if (is(word, "die"))
			raise(SIGKILL);
		else if (is(word, "scribble"))
			scribble();
		else if (is(word, "start") && tt_regions_start("task-clock"))
			abort();
		else if (is(word, "fetch"))
			print_own_calls();
	}
	return NULL;
}

int main(__attribute__((unused)) int argc, char **argv)
{
	follow(argv + 1);
	return 0;
}
