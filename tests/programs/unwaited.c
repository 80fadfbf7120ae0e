/* Ignores SIGCHLD, so that the kernel keeps no account of its child, which burns 100 ms and
 * touches 10,000 pages. With "survivor" it leaves a sleeping process behind. With "prefault" it
 * prefaults memory, and the child burns 600 ms and touches none. */
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	bool prefault = strcmp(mode, "prefault") == 0;
	if (strcmp(mode, "survivor") == 0 && !fork()) {
		close(STDOUT_FILENO);
		close(STDERR_FILENO);
		return (int)sleep(2);
	}
	if (prefault)
		MUST(mmap(NULL, 16 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
			  0) != MAP_FAILED);
	signal(SIGCHLD, SIG_IGN);
	pid_t child = fork();
	if (child)
		return waitpid(child, NULL, 0) >= 0;
	if (prefault) {
		BURN(600);
		return 0;
	}
	size_t page = (size_t)getpagesize();
	volatile char *memory =
		mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(memory != MAP_FAILED);
	for (int i = 0; i < 10000; i++) {
		*memory = 1;
		madvise((void *)memory, page, MADV_DONTNEED);
	}
	BURN(100);
	return 0;
}
