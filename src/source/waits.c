#include "source/waits.h"

#include "base/clock.h"
#include "base/map.h"
#include "source/wait_account.h"

/* Rounds of looks come about a period apart, within these bounds. */
#define SHORTEST_GAP (250 * TT_MICROSECOND)
#define LONGEST_GAP (4 * TT_MILLISECOND)
/* A round ends after this long, so that the rings are drained, and rests for longer than it took.
 */
#define LONGEST_ROUND (2 * TT_MILLISECOND)
enum {
	REST_FACTOR = 3
};
/* A long wait is held back for this long for each thread in line, until its look has come. */
#define TURN_PER_THREAD (2 * TT_MILLISECOND)
/* The most by which the last round may put off the end of a recording. */
#define LAST_ROUND (250 * TT_MILLISECOND)
/* A wait this brief may be over before we hear of it, so its thread is watched for a while. */
#define BRIEF_WAIT (8 * TT_MILLISECOND)
#define WATCH_TIME (100 * TT_MILLISECOND)

#define SWEEP_INTERVAL (25 * TT_MILLISECOND)
/* A thread that should be running, and gives no sign for this long, is checked. */
#define SILENCE (200 * TT_MILLISECOND)
/* For how long a thread that has exited may still switch, and a loss may still leave gaps. */
#define AFTERMATH TT_SECOND

/* Pieces of long waits grow with the number of threads, which keeps the file small. */
#define PIECE_PER_THREAD TT_MILLISECOND
#define SMALLEST_PIECE_LIMIT (200 * TT_MILLISECOND)
#define LARGEST_PIECE_LIMIT (600 * TT_MILLISECOND)

/* Nothing tells where a stack ends, so looks reach further once a stack has passed them. */
#define FIRST_REACH (64 * TT_KIB)
#define LONGEST_REACH (16 * TT_MIB)
enum {
	REACH_FACTOR = 16
};

struct waiter {
	struct tt_wait_account account;
	uint64_t heard_at;
	uint64_t watch_until;
	bool watched;
	bool exited;
	bool gone; /* A look found no such thread. */
};

struct waits {
	const struct tt_request *request;
	struct tt_wait_terms terms;
	TT_VECTOR(struct waiter) waiters;
	struct tt_map by_tid;
	TT_VECTOR(uint32_t) watched; /* Thread ids. */
	size_t next_watched;
	struct tt_blocked scratch;
	size_t reach;
	uint64_t round_at, sweep_at;
	uint64_t switched_at, lost_at;
	uint32_t hidden_pid; /* The first process that refused a look. */
};

static struct waiter *find(const struct waits *waits, uint32_t tid)
{
	uint32_t index = tt_map_get(&waits->by_tid, tid);
	return index == TT_NONE ? NULL : &waits->waiters.items[index];
}

static void start(struct waiter *waiter, const struct tt_record *record)
{
	*waiter = (struct waiter){
		.account = {.pid = record->pid,
			    .tid = record->tid,
			    .activity = record->kind == TT_RECORD_FORK ? TT_PREEMPTED : TT_RUNNING,
			    .began = record->time,
			    .counted_until = record->time},
		.heard_at = record->time,
		.watched = waiter->watched,
	};
	if (record->kind == TT_RECORD_SAMPLE)
		waiter->account.ran = record->sample.period;
}

/* NULL when memory runs out. */
static struct waiter *waiter_of(struct waits *waits, const struct tt_record *record)
{
	uint32_t fresh = (uint32_t)waits->waiters.count;
	uint32_t index = tt_map_intern(&waits->by_tid, record->tid, fresh);
	if (index == TT_NONE || !tt_vector_extend(&waits->waiters, (size_t)index + 1))
		return NULL;
	struct waiter *waiter = &waits->waiters.items[index];
	if (index == fresh)
		start(waiter, record);
	return waiter;
}

/* The last waiter takes its place. */
static struct tt_error *forget(struct waits *waits, struct waiter *waiter)
{
	uint32_t tid = waiter->account.tid;
	*waiter = waits->waiters.items[--waits->waiters.count];
	TT_TRY_ALLOC(tt_map_put(&waits->by_tid, waiter->account.tid,
				(uint32_t)(waiter - waits->waiters.items)));
	tt_map_remove(&waits->by_tid, tid);
	return NULL;
}

static struct tt_error *watch(struct waits *waits, struct waiter *waiter)
{
	TT_TRY_ALLOC(waiter->watched || tt_vector_push(&waits->watched, waiter->account.tid));
	waiter->watched = true;
	return NULL;
}

static struct tt_error *look_again(struct waits *waits, struct waiter *waiter)
{
	tt_wait_account_drop_look(&waiter->account);
	return watch(waits, waiter);
}

static struct tt_error *take_switch(struct waits *waits, struct waiter *waiter,
				    enum tt_activity activity, uint64_t time)
{
	struct tt_wait_account *account = &waiter->account;
	if (account->activity == TT_BLOCKED && time < account->began + BRIEF_WAIT)
		waiter->watch_until = time + WATCH_TIME;
	waits->switched_at = time;
	TT_TRY(tt_wait_account_switch(account, &waits->terms, activity, time));
	return activity == TT_BLOCKED ? watch(waits, waiter) : NULL;
}

static struct tt_error *end(struct waits *waits, struct waiter *waiter, uint64_t time)
{
	if (waiter->exited)
		return NULL;
	waiter->exited = true;
	return tt_wait_account_settle(&waiter->account, &waits->terms, time);
}

/* Any thread may have woken and gone to wait elsewhere. */
static struct tt_error *take_loss(struct waits *waits, uint64_t time)
{
	waits->lost_at = time;
	waits->terms.gaps = TT_GAPS_UNKNOWN;
	tt_vector_each(waiter, &waits->waiters)
		TT_TRY(look_again(waits, waiter));
	return NULL;
}

static bool concerns_a_waiter(const struct tt_record *record)
{
	bool kind = record->kind == TT_RECORD_SWITCH || record->kind == TT_RECORD_SAMPLE ||
		    record->kind == TT_RECORD_FORK || record->kind == TT_RECORD_EXEC ||
		    record->kind == TT_RECORD_EXIT;
	/* The idle task is 0, and a task that has been reaped is -1. */
	return kind && (int32_t)record->tid > 0;
}

static struct tt_error *take(void *context, const struct tt_record *record)
{
	struct waits *waits = context;
	const struct tt_sink *next = &waits->terms.next;
	if (record->kind == TT_RECORD_LOST)
		TT_TRY(take_loss(waits, record->time));
	if (!concerns_a_waiter(record))
		return record->kind == TT_RECORD_SWITCH ? NULL : next->take(next->context, record);
	struct waiter *waiter = waiter_of(waits, record);
	TT_TRY_ALLOC(waiter);
	uint64_t heard_at = waiter->heard_at;
	waiter->heard_at = record->time;
	if (record->kind == TT_RECORD_SWITCH)
		return waiter->exited ? NULL
				      : take_switch(waits, waiter, record->activity, record->time);
	if (record->kind == TT_RECORD_SAMPLE && !waiter->exited)
		return tt_wait_account_sample(&waiter->account, &waits->terms, record);
	/* At a fork, an earlier thread with that id is one whose exit was lost. */
	TT_TRY(end(waits, waiter, record->kind == TT_RECORD_FORK ? heard_at : record->time));
	if (record->kind == TT_RECORD_FORK || record->kind == TT_RECORD_EXEC)
		start(waiter, record);
	return next->take(next->context, record);
}

static struct tt_error *look_at(struct waits *waits, struct waiter *waiter)
{
	struct tt_wait_account *account = &waiter->account;
	const struct tt_blocked *scratch = &waits->scratch;
	enum tt_look look = tt_blocked_glance(&waits->scratch, account->tid, waits->reach);
	waiter->gone = look == TT_LOOK_GONE;
	if (look == TT_LOOK_REFUSED && !waits->hidden_pid && tt_blocked_has_memory(account->tid))
		waits->hidden_pid = account->pid;
	if (look == TT_LOOK_REFUSED || look == TT_LOOK_GONE) {
		account->sight = TT_HIDDEN;
		waiter->watch_until = 0;
	}
	if (look != TT_LOOK_TAKEN)
		return NULL;
	account->look = *scratch;
	memset(&account->look.stack, 0, sizeof(account->look.stack));
	TT_TRY_ALLOC(
		tt_vector_append(&account->look.stack, scratch->stack.items, scratch->stack.count));
	account->sight = TT_GLIMPSED;
	account->truncated = scratch->stack.count == waits->reach;
	return NULL;
}

static bool needs_watching(const struct waiter *waiter, uint64_t now)
{
	const struct tt_wait_account *account = &waiter->account;
	return !waiter->exited &&
	       (now < waiter->watch_until || account->sight == TT_GLIMPSED ||
		(account->activity == TT_BLOCKED && account->sight == TT_UNSEEN));
}

/* Takes up where the last round left off, so that every thread gets its turn. */
static struct tt_error *look_round(struct waits *waits, const struct tt_moment *moment)
{
	uint64_t deadline = tt_now() + LONGEST_ROUND;
	for (size_t left = waits->watched.count; left && tt_now() < deadline; left--) {
		waits->next_watched %= waits->watched.count;
		uint32_t *tid = &waits->watched.items[waits->next_watched];
		struct waiter *waiter = find(waits, *tid);
		tt_wait_account_confirm(&waiter->account, moment->drained_until);
		if (!needs_watching(waiter, moment->now)) {
			waiter->watched = false;
			*tid = waits->watched.items[--waits->watched.count];
			continue;
		}
		if (waiter->account.sight == TT_UNSEEN)
			TT_TRY(look_at(waits, waiter));
		waits->next_watched++;
	}
	return NULL;
}

static uint64_t usual_gap(const struct waits *waits)
{
	return TT_MIN(TT_MAX(waits->terms.period, SHORTEST_GAP), LONGEST_GAP);
}

/* Rounds come at random times, which cannot keep in step with the program. */
static void plan_round(struct waits *waits, uint64_t began)
{
	uint64_t now = tt_now();
	uint64_t gap = TT_MAX(usual_gap(waits), TT_MIN(now - began, LONGEST_ROUND) * REST_FACTOR);
	waits->round_at = now + gap / 2 + tt_hash_u64(now) % gap;
	waits->terms.look_gap = gap + TT_MIN(now - began, LONGEST_ROUND);
}

static struct tt_error *reach_further(struct waits *waits)
{
	waits->reach *= REACH_FACTOR;
	tt_vector_each(waiter, &waits->waiters)
		if (waiter->account.truncated)
			TT_TRY(look_again(waits, waiter));
	return NULL;
}

/* Its last switch or its exit may have been lost, and a thread that calls exec changes its id. */
static struct tt_error *check_silence(struct waits *waits, struct waiter *waiter, uint64_t time)
{
	enum tt_look look = tt_blocked_glance(&waits->scratch, waiter->account.tid, 0);
	waiter->gone = look == TT_LOOK_GONE;
	if (waiter->gone)
		return NULL;
	waiter->heard_at = time;
	if (look == TT_LOOK_TAKEN && waits->lost_at >= waiter->account.began)
		return take_switch(waits, waiter, TT_BLOCKED, waiter->account.counted_until);
	return tt_wait_account_update(&waiter->account, &waits->terms, time);
}

static struct tt_error *update(struct waits *waits, struct waiter *waiter, uint64_t time)
{
	struct tt_wait_account *account = &waiter->account;
	/* Had its exit been told, it would have come by now. */
	if (waiter->gone && waiter->heard_at + SILENCE < time)
		return end(waits, waiter, account->counted_until);
	tt_wait_account_confirm(account, time);
	if (account->activity == TT_BLOCKED)
		return tt_wait_account_update(account, &waits->terms, time);
	if (waiter->heard_at + SILENCE < time)
		return check_silence(waits, waiter, time);
	return tt_wait_account_update(account, &waits->terms, waiter->heard_at);
}

static void renew_terms(struct waits *waits, uint64_t time)
{
	const struct tt_sampled_event *clock = waits->request->events.items;
	struct tt_wait_terms *terms = &waits->terms;
	terms->event = clock->index;
	terms->period =
		clock->attr.freq ? TT_SECOND / clock->attr.sample_freq : clock->attr.sample_period;
	terms->gaps = clock->attr.exclude_kernel ? TT_GAPS_IN_KERNEL : TT_GAPS_LIKE_SAMPLES;
	if (clock->attr.exclude_user || (waits->lost_at && time < waits->lost_at + AFTERMATH))
		terms->gaps = TT_GAPS_UNKNOWN;
	terms->backlog = waits->watched.count * TURN_PER_THREAD;
	terms->longest_piece =
		TT_MIN(TT_MAX(waits->waiters.count * PIECE_PER_THREAD, SMALLEST_PIECE_LIMIT),
		       LARGEST_PIECE_LIMIT);
	terms->shortest_piece = TT_MAX(TT_LONG_WAIT, terms->longest_piece - SMALLEST_PIECE_LIMIT);
}

static struct tt_error *sweep(struct waits *waits, uint64_t time)
{
	renew_terms(waits, time);
	for (size_t i = waits->waiters.count; i--;) {
		struct waiter *waiter = &waits->waiters.items[i];
		if (!waiter->exited)
			TT_TRY(update(waits, waiter, time));
		else if (!waiter->watched && waiter->heard_at + AFTERMATH < time)
			TT_TRY(forget(waits, waiter));
	}
	return NULL;
}

static struct tt_error *visit(void *context, struct tt_moment *moment)
{
	struct waits *waits = context;
	if (moment->depth > waits->reach && waits->reach < LONGEST_REACH)
		TT_TRY(reach_further(waits));
	if (waits->watched.count && moment->now >= waits->round_at) {
		uint64_t began = tt_now();
		TT_TRY(look_round(waits, moment));
		plan_round(waits, began);
	}
	if (moment->now >= waits->sweep_at) {
		TT_TRY(sweep(waits, moment->drained_until));
		waits->sweep_at = moment->now + SWEEP_INTERVAL;
	}
	uint64_t wake_at = waits->watched.count ? waits->round_at : waits->sweep_at;
	if (moment->now < waits->switched_at + WATCH_TIME)
		wake_at = TT_MIN(wake_at, moment->now + BRIEF_WAIT / 2);
	moment->wake_at = TT_MIN(moment->wake_at, wake_at);
	return NULL;
}

struct tt_error *tt_waits_look_last(const struct tt_stage *stage)
{
	struct waits *waits = stage->sink.context;
	if (!waits)
		return NULL;
	uint64_t now = tt_now();
	tt_vector_each(waiter, &waits->waiters) {
		const struct tt_wait_account *account = &waiter->account;
		if (!waiter->exited && account->activity == TT_BLOCKED &&
		    account->sight == TT_UNSEEN && account->began + TT_LONG_WAIT <= now &&
		    tt_now() < now + LAST_ROUND)
			TT_TRY(look_at(waits, waiter));
	}
	return NULL;
}

uint32_t tt_waits_hidden_process(const struct tt_stage *stage)
{
	const struct waits *waits = stage->sink.context;
	return waits ? waits->hidden_pid : 0;
}

static struct tt_error *finish(void *context, uint64_t now)
{
	struct waits *waits = context;
	tt_vector_each(waiter, &waits->waiters)
		TT_TRY(end(waits, waiter, waiter->gone ? waiter->account.counted_until : now));
	return NULL;
}

static struct tt_error *renew(void *context)
{
	struct waits *waits = context;
	tt_vector_each(waiter, &waits->waiters)
		TT_TRY(look_again(waits, waiter));
	return NULL;
}

static void close_stage(void *context)
{
	struct waits *waits = context;
	tt_vector_each(waiter, &waits->waiters)
		tt_wait_account_drop_look(&waiter->account);
	tt_vector_free(&waits->waiters);
	tt_vector_free(&waits->watched);
	tt_map_free(&waits->by_tid);
	tt_blocked_free(&waits->scratch);
	free(waits);
}

struct tt_error *tt_waits_open(const struct tt_request *request, struct tt_sink next,
			       struct tt_stage *stage)
{
	if (!request->off_cpu)
		return NULL;
	struct waits *waits = malloc(sizeof(*waits));
	TT_TRY_ALLOC(waits);
	*waits = (struct waits){.request = request, .terms.next = next, .reach = FIRST_REACH};
	renew_terms(waits, 0);
	*stage = (struct tt_stage){.sink = {take, waits},
				   .visit = visit,
				   .finish = finish,
				   .close = close_stage,
				   .renew = renew};
	return NULL;
}
