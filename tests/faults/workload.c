/* What the sweep measures: a thread that takes 1000 faults, works and naps. It creates the file
 * "ran" at its end. With an argument, it works and naps until it is killed. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../programs/burn.h"

enum {
	PAGES = 1000
};

static inline __attribute__((always_inline)) void inlined(void)
{
	SPIN(200000)
}

/* shop::work(), so that a name needs demangling. */
static void work(int milliseconds) __asm__("_ZN4shop4workEv");

FRAME static void work(int milliseconds)
{
	REPEAT_FOR(milliseconds) {
		inlined();
	}
}

FRAME static void nap(void)
{
	usleep(8000);
}

FRAME static void touch(void)
{
	size_t page = (size_t)getpagesize();
	char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	MUST(memory != MAP_FAILED);
	madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
}

FRAME static void *serve(void *endless)
{
	pthread_setname_np(pthread_self(), "server");
	touch();
	if (endless)
		MUST(write(STDOUT_FILENO, "\n", 1) == 1);
	do {
		work(endless ? 4 : 16);
		nap();
	} while (endless);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	MUST(!pthread_create(&thread, NULL, serve, argc > 1 ? argv : NULL));
	pthread_join(thread, NULL);
	return creat("ran", 0644) < 0;
}
