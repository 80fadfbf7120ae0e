#include "count/witness.h"

static bool open_events(struct tt_witness *witness, struct perf_event_attr attr, pid_t tid,
			size_t count)
{
	static const uint64_t events[TT_WITNESS_EVENTS] = {PERF_COUNT_SW_PAGE_FAULTS_MIN,
							   PERF_COUNT_SW_PAGE_FAULTS_MAJ,
							   PERF_COUNT_SW_TASK_CLOCK};
	attr.type = PERF_TYPE_SOFTWARE;
	while (witness->count < count) {
		attr.config = events[witness->count];
		int fd = tt_perf_open(&attr, tid, -1, -1);
		if (fd >= 0)
			witness->fds[witness->count++] = fd;
		else if (attr.exclude_kernel)
			return false;
		else
			attr.exclude_kernel = attr.exclude_hv = 1;
	}
	witness->user_only = attr.exclude_kernel;
	return true;
}

void tt_witness_open(struct tt_witness *witness, pid_t pid)
{
	struct perf_event_attr attr = {.disabled = 1, .enable_on_exec = 1, .inherit = 1};
	open_events(witness, attr, pid, TT_WITNESS_EVENTS);
}

bool tt_witness_attach(struct tt_witness *witness, pid_t tid, bool inherit)
{
	return open_events(witness, (struct perf_event_attr){.inherit = inherit}, tid,
			   TT_WITNESS_FAULT_EVENTS);
}

bool tt_witness_tally(const struct tt_witness *witness, struct tt_tally *seen)
{
	uint64_t values[TT_WITNESS_EVENTS] = {0};
	for (size_t i = 0; i < witness->count; i++)
		if (read(witness->fds[i], &values[i], sizeof(*values)) < 0)
			return false;
	seen->minor += values[0];
	seen->major += values[1];
	seen->time += values[2];
	return true;
}

bool tt_witness_correct(const struct tt_witness *witness, struct tt_tally *accounts)
{
	struct tt_tally seen = {0};
	if (witness->count < TT_WITNESS_EVENTS || !tt_witness_tally(witness, &seen) ||
	    seen.minor <= accounts->minor)
		return false;
	tt_tally_raise(accounts, &seen, &(struct tt_tally){0});
	return true;
}

void tt_witness_close(struct tt_witness *witness)
{
	while (witness->count)
		close(witness->fds[--witness->count]);
}
