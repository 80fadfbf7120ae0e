/* The back end that needs no perf events: what getrusage, wait4 and /proc tell. */
#include "count/backend.h"
#include "count/ledger.h"

enum {
	/* A sum is taken again when a process ends in the middle of it. */
	ATTEMPTS = 8,
	BY_THREAD = TT_SWITCHES | TT_MIGRATIONS,
};

struct accounting {
	struct tt_source source;
	struct tt_family family;
	struct tt_tally tally;
	struct tt_ended_time ended_at_open;
};

static void fail_as_gone(struct tt_source *source, pid_t id)
{
	const char *kind = source->target->scope == TT_SCOPE_THREAD ? "thread" : "process";
	tt_source_fail(
		source, TT_ACCOUNTED,
		tt_error_remedied(
			tt_errorf(
				TT_ERR_REFUSED,
				"%s %d has ended, and the kernel gave its last counts only to its parent",
				kind, id),
			"stop counting before it ends, or count it from its start; where perf events work, page-faults:u outlasts it"));
}

static void fail_as_incomplete(struct tt_source *source)
{
	tt_source_fail(
		source, BY_THREAD,
		tt_error_remedied(
			tt_errorf(
				TT_ERR_REFUSED,
				"threads or children of process %d have ended, and only perf events keep their switches and migrations",
				source->target->id),
			"allow perf_event_open, or count the program from its start"));
}

static void fail_as_unwaited(struct tt_source *source)
{
	tt_source_fail(
		source, TT_SWITCHES,
		tt_error_remedied(
			tt_errorf(
				TT_ERR_UNSUPPORTED,
				"the command had children that nobody waited for, and the kernel keeps no account of their switches, user and system time or memory"),
			"count at intervals (`stat -I`), which follows switches as they happen"));
}

static struct tt_error *sum_own_process(struct accounting *accounting, struct tt_tally *now,
					bool *whole)
{
	if (accounting->family.members.count || tt_has_children())
		TT_TRY(tt_family_find(&accounting->family));
	struct rusage usage;
	getrusage(RUSAGE_CHILDREN, &usage);
	tt_tally_add_usage(now, &usage);
	*whole = tt_family_tally(&accounting->family, accounting->source.quantities, now, NULL);
	getrusage(RUSAGE_SELF, &usage);
	tt_tally_add_usage(now, &usage);
	return NULL;
}

static struct tt_error *sum_process(struct accounting *accounting, struct tt_tally *now,
				    struct tt_ended_time *ended)
{
	bool whole = false;
	for (int i = 0; i < ATTEMPTS && !whole; i++) {
		*now = (struct tt_tally){0};
		*ended = (struct tt_ended_time){0};
		if (accounting->source.target->is_own) {
			TT_TRY(sum_own_process(accounting, now, &whole));
			continue;
		}
		TT_TRY(tt_family_find(&accounting->family));
		whole = tt_family_tally(&accounting->family, accounting->source.quantities, now,
					ended);
	}
	return NULL;
}

static struct tt_error *accounting_open(struct tt_source *source)
{
	struct accounting *accounting = (struct accounting *)source;
	const struct tt_target *target = source->target;
	accounting->family = (struct tt_family){.root = target->id, .without_root = target->is_own};
	if (target->run || target->is_own)
		return NULL;
	static const unsigned files[] = {TT_SWITCHES, TT_FAULTS, TT_MIGRATIONS, TT_CLOCKS};
	for (size_t i = 0; i < TT_COUNT(files); i++) {
		if (!(source->quantities & files[i]) ||
		    tt_thread_tally(target->id, files[i], &(struct tt_tally){0}))
			continue;
		tt_source_fail(
			source, files[i],
			tt_error_remedied(tt_errorf(TT_ERR_UNSUPPORTED,
						    "/proc does not show this count for task %d",
						    target->id),
					  "run as that task's user, with /proc mounted"));
		source->quantities &= ~files[i];
	}
	if (target->scope == TT_SCOPE_THREAD)
		return NULL;
	return sum_process(accounting, &accounting->tally, &accounting->ended_at_open);
}

static struct tt_error *accounting_read(struct tt_source *source, bool exact_times)
{
	(void)exact_times;
	struct accounting *accounting = (struct accounting *)source;
	const struct tt_target *target = source->target;
	struct tt_tally now = {0};
	if (target->run) {
		TT_TRY(tt_ledger_update(target->run, source->quantities));
		now = target->run->total;
		if (target->run->missed_children)
			fail_as_unwaited(source);
	} else if (target->scope == TT_SCOPE_THREAD) {
		if (!tt_thread_tally(target->id, source->quantities, &now))
			fail_as_gone(source, target->id);
	} else {
		struct tt_ended_time ended;
		TT_TRY(sum_process(accounting, &now, &ended));
		if (accounting->family.lost)
			fail_as_gone(source, accounting->family.lost);
		else if (ended.least > accounting->ended_at_open.most)
			fail_as_incomplete(source);
	}
	tt_tally_raise(&accounting->tally, &now, &(struct tt_tally){0});
	tt_source_publish(source, &accounting->tally);
	return NULL;
}

static void accounting_close(struct tt_source *source)
{
	tt_family_free(&((struct accounting *)source)->family);
}

const struct tt_backend tt_backend_accounting = {
	.size = sizeof(struct accounting),
	.open = accounting_open,
	.read = accounting_read,
	.close = accounting_close,
};
