/* toucher COUNT: takes exactly that many page faults in touch, about one a millisecond. */
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

FRAME static void touch(volatile char *page)
{
	*page = 1;
}

int main(int argc, char **argv)
{
	size_t size = (size_t)getpagesize();
	char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(argc == 2 && page != MAP_FAILED);
	for (long left = NUMBER(argv[1]); left; left--) {
		touch(page);
		madvise(page, size, MADV_DONTNEED);
		usleep(1000);
	}
	return 0;
}
