/* A command with a counter set on it. */
#include "count/ledger.h"
#include "count/set.h"

/* How often signals are relayed and orphans reaped. */
#define ATTEND_INTERVAL (100 * TT_MILLISECOND)

struct tt_run {
	struct tt_child child;
	struct tt_ledger ledger;
	struct tt_counters *counters;
	struct tt_run_result result;
};

TT_DEFINE_CLEANUP(struct tt_run, tt_run_close)

struct tt_error *tt_run_prepare(char *const argv[], const char *events,
				const struct tt_run_opts *opts, struct tt_run **out)
{
	struct tt_run_opts ours;
	TT_TRY(tt_opts_copy(&ours, sizeof(ours), opts));
	if (!argv || !argv[0] ||
	    ours.flags & ~(uint64_t)(TT_RUN_STAND_IN | TT_RUN_SILENT | TT_RUN_TOTALS_ONLY))
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "the run has no command, or an unknown flag"),
			"give a program's name, and flags from <ticktally/counters.h>");
	TT_CLEANUP(tt_events_free) tt_events parsed = {0};
	if (events)
		TT_TRY(tt_events_parse(events, &parsed));
	TT_CLEANUP(tt_run_closep) struct tt_run *run = calloc(1, sizeof(*run));
	TT_TRY_ALLOC(run);
	run->ledger.child = &run->child;
	run->ledger.totals_only = ours.flags & TT_RUN_TOTALS_ONLY;
	if (ours.flags & TT_RUN_STAND_IN)
		TT_TRY(tt_ledger_adopt_orphans(&run->ledger));
	TT_TRY(tt_child_fork(&run->child, argv,
			     (ours.flags & TT_RUN_STAND_IN ? TT_CHILD_STAND_IN : 0) |
				     (ours.flags & TT_RUN_SILENT ? TT_CHILD_SILENT : 0),
			     (char *)ours.setting));
	if (ours.flags & TT_RUN_STAND_IN)
		tt_witness_open(&run->ledger.witness, run->child.pid);
	struct tt_counters_opts scope = {
		.scope = TT_SCOPE_PROCESS, .id = run->child.pid, .flags = TT_COUNTERS_TOLERANT};
	TT_TRY(tt_counters_create(&parsed, &scope, &run->ledger, &run->counters));
	*out = TT_TAKE(run);
	return NULL;
}

struct tt_counters *tt_run_counters(struct tt_run *run)
{
	return run->counters;
}

struct tt_error *tt_run_start(struct tt_run *run)
{
	if (run->child.gate < 0)
		return tt_errorf(TT_ERR_ARGUMENT, "%s has been started already", run->child.name);
	TT_TRY(tt_child_release(&run->child));
	tt_counters_started(run->counters, run->child.launch->time);
	return NULL;
}

static void conclude(struct tt_run *run, uint64_t end)
{
	const struct tt_child *child = &run->child;
	struct tt_ledger *ledger = &run->ledger;
	tt_ledger_settle(ledger);
	/* What outlives the command is not counted. A failure comes again at the next read. */
	tt_error_free(tt_counters_disable(run->counters));
	run->result = (struct tt_run_result){
		.wait_status = child->wait_status,
		.wall_time = child->launch->time ? end - child->launch->time : 0,
		.user_time = ledger->user_time,
		.system_time = ledger->system_time,
		.peak_memory = ledger->peak_memory,
		.cpu_time = ledger->total.time,
		.missed_children = ledger->missed_children,
	};
}

const struct tt_run_result *tt_run_wait(struct tt_run *run, uint64_t timeout)
{
	struct tt_child *child = &run->child;
	if (child->gate >= 0)
		return NULL;
	struct pollfd fds[TT_CHILD_POLL_COUNT];
	tt_child_poll_fds(child, fds);
	uint64_t interval = child->exit_fd < 0 ? TT_MILLISECOND : ATTEND_INTERVAL;
	for (uint64_t start = tt_now(), now = start; !run->ledger.settled;) {
		struct timespec pause = tt_timespec(TT_MIN(interval, timeout - (now - start)));
		ppoll(fds, TT_CHILD_POLL_COUNT, &pause, NULL);
		now = tt_now();
		tt_child_attend(child);
		if (child->ended) {
			conclude(run, now);
			break;
		}
		tt_ledger_reap_orphans(&run->ledger);
		if (now - start >= timeout)
			return NULL;
	}
	run->result.interruption = child->interruption;
	return &run->result;
}

void tt_run_signal(struct tt_run *run, int signal)
{
	if (!run->child.ended)
		kill(run->child.pid, signal);
}

void tt_run_close(struct tt_run *run)
{
	if (!run)
		return;
	tt_counters_close(run->counters);
	tt_child_close(&run->child);
	tt_ledger_close(&run->ledger);
	free(run);
}
