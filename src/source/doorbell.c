#include "source/doorbell.h"

#include <sys/mman.h>

static size_t ring_size(void)
{
	return 2 * (size_t)getpagesize();
}

struct tt_doorbell tt_doorbell_open(pid_t pid, int cpu)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .config = PERF_COUNT_SW_DUMMY,
				       .disabled = pid > 0,
				       .enable_on_exec = pid > 0,
				       .inherit = pid > 0,
				       .exclude_kernel = 1,
				       .exclude_hv = 1,
				       .mmap = 1,
				       .watermark = 1,
				       .wakeup_watermark = 1};
	TT_AUTO_CLOSE int fd = tt_perf_open(&attr, pid, cpu, -1);
	/* The kernel overwrites a ring that is mapped read-only, so nobody has to empty it. */
	void *ring = mmap(NULL, ring_size(), PROT_READ, MAP_SHARED, fd, 0);
	return ring == MAP_FAILED ? (struct tt_doorbell){.fd = -1}
				  : (struct tt_doorbell){tt_take_fd(&fd), ring};
}

void tt_doorbell_close(struct tt_doorbell *doorbell)
{
	if (!doorbell->ring)
		return;
	munmap(TT_TAKE(doorbell->ring), ring_size());
	tt_closep(&doorbell->fd);
}
