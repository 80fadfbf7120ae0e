#include "kernel/anchor.h"

#include "kernel/perf.h"

void tt_anchor_hold(struct tt_anchor *anchor)
{
	static const uint64_t kinds[TT_COUNT(anchor->fds)] = {PERF_COUNT_SW_PAGE_FAULTS_MIN,
							      PERF_COUNT_SW_PAGE_FAULTS_MAJ,
							      PERF_COUNT_SW_CPU_MIGRATIONS};
	while (anchor->count < TT_COUNT(kinds)) {
		struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
					       .config = kinds[anchor->count],
					       .disabled = 1,
					       .exclude_kernel = 1,
					       .exclude_hv = 1};
		int fd = tt_perf_open(&attr, 0, -1, -1);
		if (fd < 0)
			return;
		anchor->fds[anchor->count++] = fd;
	}
}

void tt_anchor_release(struct tt_anchor *anchor)
{
	while (anchor->count)
		close(anchor->fds[--anchor->count]);
}
