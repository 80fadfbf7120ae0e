#include "count/witness.h"

void tt_witness_open(struct tt_witness *witness, pid_t pid)
{
	static const uint64_t events[TT_WITNESS_EVENTS] = {PERF_COUNT_SW_PAGE_FAULTS_MIN,
							   PERF_COUNT_SW_PAGE_FAULTS_MAJ,
							   PERF_COUNT_SW_TASK_CLOCK};
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .disabled = 1, .enable_on_exec = 1, .inherit = 1};
	while (witness->count < TT_WITNESS_EVENTS) {
		attr.config = events[witness->count];
		int fd = tt_perf_open(&attr, pid, -1, -1);
		if (fd >= 0)
			witness->fds[witness->count++] = fd;
		else if (attr.exclude_kernel)
			return;
		else
			attr.exclude_kernel = attr.exclude_hv = 1;
	}
}

bool tt_witness_correct(const struct tt_witness *witness, struct tt_tally *accounts)
{
	uint64_t seen[TT_WITNESS_EVENTS];
	for (size_t i = 0; i < TT_WITNESS_EVENTS; i++)
		if (i >= witness->count || read(witness->fds[i], &seen[i], sizeof(*seen)) < 0)
			return false;
	if (seen[0] <= accounts->minor)
		return false;
	accounts->minor = seen[0];
	accounts->major = TT_MAX(accounts->major, seen[1]);
	accounts->time = TT_MAX(accounts->time, seen[2]);
	return true;
}

void tt_witness_close(struct tt_witness *witness)
{
	while (witness->count)
		close(witness->fds[--witness->count]);
}
