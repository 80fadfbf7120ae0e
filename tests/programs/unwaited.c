/* Ignores SIGCHLD, so that the kernel keeps no account of its child, which burns 100 ms and
 * touches 10,000 pages. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

int main(void)
{
	signal(SIGCHLD, SIG_IGN);
	if (fork())
		return wait(NULL) >= 0;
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
