#include "count/witness.h"

#include "base/clock.h"

#define LONGEST_THEFT (100 * TT_MILLISECOND)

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

bool tt_witness_correct(const struct tt_tally *seen, struct tt_tally *accounts)
{
	/* The accounts also have the faults of prefaulted memory, which can hide a child's. Time is
	 * the weaker sign, as the witness counts what a hypervisor takes, and the accounts do not.
	 */
	if (seen->minor <= accounts->minor && seen->time <= 2 * accounts->time + LONGEST_THEFT)
		return false;
	tt_tally_raise(accounts, seen, &(struct tt_tally){0});
	return true;
}

void tt_witness_close(struct tt_witness *witness)
{
	while (witness->count)
		close(witness->fds[--witness->count]);
}
