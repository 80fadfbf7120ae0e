/* The back end that needs no perf events: what getrusage, wait4 and /proc tell. */
#include <errno.h>

#include "base/clock.h"
#include "base/shortage.h"
#include "count/backend.h"
#include "count/ledger.h"

enum {
	/* A sum is taken again when a process ends in the middle of it. */
	ATTEMPTS = 8,
	/* Witnesses must leave descriptors for the events that were asked for. */
	MOST_WITNESSES = 64,
	BY_THREAD = TT_SWITCHES | TT_MIGRATIONS,
};

struct accounting {
	struct tt_feed feed;
	struct tt_family family;
	struct tt_tally tally;
	struct tt_ended_time ended_at_open;
	uint64_t summed_at; /* When the last sum began. */
	uint64_t cpu_count;
	/* They carry another task's faults on from the last read before it went. */
	TT_VECTOR(struct tt_witness) witnesses;
	struct tt_tally witnessed; /* Up to the last read. */
};

static void dismiss_witnesses(struct accounting *accounting)
{
	tt_vector_each(witness, &accounting->witnesses)
		tt_witness_close(witness);
	tt_vector_free(&accounting->witnesses);
}

static struct tt_error *call_witnesses(struct accounting *accounting)
{
	const struct tt_counted *target = accounting->feed.target;
	bool is_process = target->scope == TT_SCOPE_PROCESS;
	TT_AUTO_FREE tt_pids threads = {0};
	TT_TRY_ALLOC(is_process || tt_vector_push(&threads, target->id));
	tt_vector_each(member, &accounting->family.members)
		TT_TRY(tt_process_threads(member->id, &threads));
	if (threads.count > MOST_WITNESSES)
		return NULL;
	TT_TRY_ALLOC(tt_vector_extend(&accounting->witnesses, threads.count));
	for (size_t i = 0; i < threads.count; i++)
		if (!tt_witness_attach(&accounting->witnesses.items[i], threads.items[i],
				       is_process) &&
		    errno != ESRCH) {
			dismiss_witnesses(accounting);
			break;
		}
	return NULL;
}

static struct tt_tally hear_witnesses(struct accounting *accounting)
{
	struct tt_tally seen = {0};
	bool heard = true;
	tt_vector_each(witness, &accounting->witnesses)
		heard &= tt_witness_tally(witness, &seen);
	if (!heard)
		dismiss_witnesses(accounting);
	return seen;
}

/* The faults of the last read, and those that the witnesses have seen since. */
static struct tt_error *carry_faults_on(struct accounting *accounting, struct tt_tally seen,
					struct tt_tally *now)
{
	now->minor = accounting->tally.minor + seen.minor - accounting->witnessed.minor;
	now->major = accounting->tally.major + seen.major - accounting->witnessed.major;
	bool user_only = false;
	tt_vector_each(witness, &accounting->witnesses)
		user_only |= witness->user_only;
	tt_vector_each(slot, &accounting->feed.slots)
		if (user_only && TT_FAULTS >> (*slot)->quantity & 1)
			TT_TRY(tt_slot_mark_user_only(*slot));
	return NULL;
}

static void fail_as_gone(struct tt_feed *feed, unsigned quantities, pid_t id)
{
	const char *kind = feed->target->scope == TT_SCOPE_THREAD ? "thread" : "process";
	tt_feed_fail(
		feed, quantities,
		tt_error_remedied(
			tt_errorf(
				TT_ERR_REFUSED,
				"%s %d has ended, and the kernel gave its last counts only to its parent",
				kind, id),
			"stop counting before it ends, or count it from its start; where perf events work, page-faults:u outlasts it"));
}

static void fail_as_incomplete(struct tt_feed *feed)
{
	tt_feed_fail(
		feed, BY_THREAD,
		tt_error_remedied(
			tt_errorf(
				TT_ERR_REFUSED,
				"threads or children of process %d have ended, and only perf events keep their switches and migrations",
				feed->target->id),
			"allow perf_event_open, or count the program from its start"));
}

static void fail_as_unwaited(struct tt_feed *feed)
{
	tt_feed_fail(
		feed, TT_SWITCHES,
		tt_error_remedied(
			tt_errorf(
				TT_ERR_UNSUPPORTED,
				"the command had children that nobody waited for, and the kernel keeps no account of their switches, user and system time or memory"),
			"count at intervals (`stat -I`), which follows switches as they happen"));
}

static struct tt_error *sum_own_process(struct accounting *accounting, struct tt_tally *now)
{
	if (accounting->family.members.count || tt_has_children())
		TT_TRY(tt_family_find(&accounting->family));
	struct rusage usage;
	getrusage(RUSAGE_CHILDREN, &usage);
	tt_tally_add_usage(now, &usage);
	TT_TRY(tt_family_tally(&accounting->family, accounting->feed.quantities, now, NULL));
	getrusage(RUSAGE_SELF, &usage);
	tt_tally_add_usage(now, &usage);
	return NULL;
}

static struct tt_error *sum_process(struct accounting *accounting, struct tt_tally *now,
				    struct tt_ended_time *ended)
{
	struct tt_family *family = &accounting->family;
	int attempts = ATTEMPTS;
	do {
		*now = (struct tt_tally){0};
		*ended = (struct tt_ended_time){0};
		if (accounting->feed.target->is_own) {
			TT_TRY(sum_own_process(accounting, now));
		} else {
			TT_TRY(tt_family_find(family));
			TT_TRY(tt_family_tally(family, accounting->feed.quantities, now, ended));
		}
	} while (family->shrank && --attempts);
	return NULL;
}

static struct tt_error *accounting_open(struct tt_feed *feed)
{
	struct accounting *accounting = (struct accounting *)feed;
	const struct tt_counted *target = feed->target;
	accounting->family = (struct tt_family){.root = target->id, .without_root = target->is_own};
	if (target->run || target->is_own)
		return NULL;
	static const unsigned files[] = {TT_SWITCHES, TT_FAULTS, TT_MIGRATIONS, TT_CLOCKS};
	for (size_t i = 0; i < TT_COUNT(files); i++) {
		if (!(feed->quantities & files[i]) ||
		    tt_thread_tally(target->id, files[i], &(struct tt_tally){0}))
			continue;
		tt_feed_fail(
			feed, files[i],
			tt_error_remedied(tt_errorf(TT_ERR_UNSUPPORTED,
						    "/proc does not show this count for task %d",
						    target->id),
					  "run as that task's user, with /proc mounted"));
		feed->quantities &= ~files[i];
	}
	accounting->summed_at = tt_now();
	accounting->cpu_count = (uint64_t)sysconf(_SC_NPROCESSORS_CONF);
	if (target->scope == TT_SCOPE_PROCESS)
		TT_TRY(sum_process(accounting, &accounting->tally, &accounting->ended_at_open));
	/* Only a tolerant set's reader expects to be told of a change in the event's info. */
	return target->tolerant && feed->quantities & TT_FAULTS ? call_witnesses(accounting) : NULL;
}

static struct tt_error *read_other_task(struct accounting *accounting, struct tt_tally *now)
{
	struct tt_feed *feed = &accounting->feed;
	const struct tt_counted *target = feed->target;
	pid_t gone;
	if (target->scope == TT_SCOPE_THREAD) {
		struct tt_shortage_mark mark = tt_shortage_mark();
		gone = tt_thread_tally(target->id, feed->quantities, now) ? 0 : target->id;
		TT_TRY(tt_unless_short(mark, NULL, "read the counts in /proc"));
	} else {
		struct tt_ended_time ended;
		uint64_t began = tt_now();
		TT_TRY(sum_process(accounting, now, &ended));
		/* The time of reaped children comes in ticks, which a brief span cannot hold. The
		 * excess waits for a later read. */
		uint64_t room = (tt_now() - accounting->summed_at) * accounting->cpu_count;
		now->time = TT_MIN(now->time, accounting->tally.time + room);
		accounting->summed_at = began;
		gone = accounting->family.lost;
		if (!gone && ended.least > accounting->ended_at_open.most)
			fail_as_incomplete(feed);
	}
	struct tt_tally seen = hear_witnesses(accounting);
	unsigned carried = accounting->witnesses.count ? TT_FAULTS : 0;
	if (gone)
		fail_as_gone(feed, TT_ACCOUNTED & ~carried, gone);
	if (gone && carried)
		TT_TRY(carry_faults_on(accounting, seen, now));
	accounting->witnessed = seen;
	return NULL;
}

static struct tt_error *accounting_read(struct tt_feed *feed, bool exact_times)
{
	(void)exact_times;
	struct accounting *accounting = (struct accounting *)feed;
	const struct tt_counted *target = feed->target;
	struct tt_tally now = {0};
	if (target->run) {
		TT_TRY(tt_ledger_update(target->run, feed->quantities));
		now = target->run->total;
		if (target->run->missed_children)
			fail_as_unwaited(feed);
	} else if (target->is_own) {
		TT_TRY(sum_process(accounting, &now, &(struct tt_ended_time){0}));
		if (accounting->family.lost)
			fail_as_gone(feed, TT_ACCOUNTED, accounting->family.lost);
	} else {
		TT_TRY(read_other_task(accounting, &now));
	}
	tt_tally_raise(&accounting->tally, &now, &(struct tt_tally){0});
	tt_feed_publish(feed, &accounting->tally);
	return NULL;
}

static void accounting_close(struct tt_feed *feed)
{
	dismiss_witnesses((struct accounting *)feed);
	tt_family_free(&((struct accounting *)feed)->family);
}

const struct tt_backend tt_backend_accounting = {
	.size = sizeof(struct accounting),
	.open = accounting_open,
	.read = accounting_read,
	.close = accounting_close,
};
