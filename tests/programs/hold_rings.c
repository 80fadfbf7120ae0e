/* Maps perf rings until this user's allowance of locked memory is gone, prints a line, and holds
 * them until the end of its input. Run it with `ulimit -l 0`. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "burn.h"

static int hold(size_t pages)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .size = sizeof(attr),
				       .config = PERF_COUNT_SW_DUMMY,
				       .exclude_kernel = 1};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	MUST(fd >= 0);
	void *ring = mmap(NULL, (pages + 1) * getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	return ring != MAP_FAILED;
}

int main(void)
{
	int rings = 0;
	for (size_t pages = 128; pages; pages /= 2)
		while (hold(pages))
			if (++rings > 2000)
				return 77;
	puts("holding");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return 0;
}
