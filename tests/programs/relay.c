/* relay threads|children: work that changes hands while another thread sleeps. With `threads`, each
 * of a row of threads spins in turn. With `children`, the main thread starts short processes, and
 * the program fails if their ends interrupt the other thread's wait. */
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

FRAME static void *spin(void *unused)
{
	BURN(20);
	return unused;
}

static void *wait_forever(void *unused)
{
	MUST(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1) >= 0);
	return unused;
}

int main(int argc, char **argv)
{
	MUST(argc == 2);
	pthread_t thread;
	if (!strcmp(argv[1], "threads")) {
		for (int i = 0; i < 20; i++)
			MUST(!pthread_create(&thread, NULL, spin, NULL) &&
			     !pthread_join(thread, NULL));
		return 0;
	}
	MUST(!pthread_create(&thread, NULL, wait_forever, NULL));
	for (int i = 0; i < 1000; i++) {
		pid_t child = fork();
		if (!child) {
			/* The first lives long enough to be seen. */
			usleep(i ? 0 : 50000);
			_exit(0);
		}
		if (!i)
			spin(NULL);
		SPIN(200000)
		MUST(waitpid(child, NULL, 0) == child);
	}
	return 0;
}
