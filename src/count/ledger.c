#include "count/ledger.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"

struct tt_error *tt_ledger_adopt_orphans(struct tt_ledger *ledger)
{
	struct tt_family *family = &ledger->family;
	if (prctl(PR_GET_CHILD_SUBREAPER, &ledger->was_subreaper) < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return NULL;
	ledger->adopts = true;
	*family = (struct tt_family){.root = getpid(), .without_root = true};
	if (!tt_has_children())
		return NULL;
	TT_TRY(tt_family_find(family));
	tt_vector_each(member, &family->members)
		TT_TRY_ALLOC(tt_vector_push(&family->strangers, member->id));
	family->members.count = 0;
	return NULL;
}

static void enter_usage(struct tt_ledger *ledger, const struct rusage *usage)
{
	ledger->user_time += tt_timeval_nanoseconds(usage->ru_utime);
	ledger->system_time += tt_timeval_nanoseconds(usage->ru_stime);
	ledger->peak_memory = TT_MAX(ledger->peak_memory, (uint64_t)usage->ru_maxrss * TT_KIB);
}

static bool reap_orphan(struct tt_ledger *ledger, pid_t pid)
{
	struct rusage usage;
	if (pid == ledger->child->pid || wait4(pid, NULL, WNOHANG | __WALL, &usage) <= 0)
		return false;
	tt_tally_add_usage(&ledger->orphans, &usage);
	enter_usage(ledger, &usage);
	return true;
}

static pid_t first_zombie(void)
{
	siginfo_t info = {0};
	waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
	return info.si_pid;
}

void tt_ledger_reap_orphans(struct tt_ledger *ledger)
{
	if (!ledger->adopts)
		return;
	if (!ledger->family.strangers.count) {
		for (pid_t pid; (pid = first_zombie()) && reap_orphan(ledger, pid);)
			continue;
	} else if (first_zombie()) {
		/* The first may be the caller's own to reap, and hide the others. */
		tt_error_free(tt_family_find(&ledger->family));
		tt_vector_each(member, &ledger->family.members)
			reap_orphan(ledger, member->id);
	}
}

static void raise_total(struct tt_ledger *ledger, const struct tt_tally *now)
{
	struct tt_tally before = {0};
	tt_tally_add_usage(&before, &ledger->child->launch->usage);
	tt_tally_raise(&ledger->total, now, &before);
}

struct tt_error *tt_ledger_update(struct tt_ledger *ledger, unsigned wanted)
{
	if (ledger->settled)
		return ledger->failure ? tt_error_copy(ledger->failure) : NULL;
	if (!ledger->child->launch->time)
		return NULL;
	if (ledger->totals_only)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "this run's counts are known only at its end"),
			"wait for that, or leave out TT_RUN_TOTALS_ONLY");
	if (!ledger->adopts)
		ledger->family.root = ledger->child->pid;
	TT_TRY(tt_family_find(&ledger->family));
	struct tt_tally now = ledger->orphans;
	TT_TRY(tt_family_tally(&ledger->family, wanted, &now, NULL));
	raise_total(ledger, &now);
	return NULL;
}

static void take_off(uint64_t *time, struct timeval before)
{
	*time -= TT_MIN(*time, tt_timeval_nanoseconds(before));
}

void tt_ledger_settle(struct tt_ledger *ledger)
{
	const struct tt_child *child = ledger->child;
	/* It is heard first, or it would have seen what survivors did since they were added up. */
	struct tt_tally seen = {0};
	bool heard = ledger->witness.count == TT_WITNESS_EVENTS &&
		     tt_witness_tally(&ledger->witness, &seen);
	tt_ledger_reap_orphans(ledger);
	struct tt_tally now = ledger->orphans;
	tt_tally_add_usage(&now, &child->usage);
	bool survivors = ledger->adopts && tt_has_children();
	if (survivors && !(ledger->failure = tt_family_find(&ledger->family)))
		ledger->failure = tt_family_tally(&ledger->family, TT_SWITCHES, &now, NULL);
	raise_total(ledger, &now);
	bool all_read = !survivors || (!ledger->failure && !ledger->family.shrank);
	ledger->missed_children = heard && all_read && tt_witness_correct(&seen, &ledger->total);
	enter_usage(ledger, &child->usage);
	/* The kernel splits a brief life between the modes anew each time; only the sum holds. */
	uint64_t both = ledger->user_time + ledger->system_time;
	take_off(&both, child->launch->usage.ru_utime);
	take_off(&both, child->launch->usage.ru_stime);
	take_off(&ledger->user_time, child->launch->usage.ru_utime);
	ledger->user_time = TT_MIN(ledger->user_time, both);
	ledger->system_time = both - ledger->user_time;
	ledger->settled = true;
}

void tt_ledger_close(struct tt_ledger *ledger)
{
	if (ledger->adopts)
		prctl(PR_SET_CHILD_SUBREAPER, ledger->was_subreaper);
	tt_witness_close(&ledger->witness);
	tt_family_free(&ledger->family);
	tt_error_free(ledger->failure);
}
