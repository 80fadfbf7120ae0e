#include "source/wait_account.h"

#include "base/map.h"

/* The first class ends here, and each of the others is four times as long. */
#define SHORTEST_WAITS (TT_LONG_WAIT >> 2 * (TT_WAIT_CLASSES - 1))
/* For how long time may be owed, in the hope of a stack for it. */
#define PATIENCE (400 * TT_MILLISECOND)
/* For how long a stack stands for the unseen waits after it. */
#define MEMORY (2 * PATIENCE)
/* The share of looks that come when they are due. */
#define PUNCTUALITY 0.95
enum {
	/* A class stays owed about this many gaps between looks. If a seen wait took all, the one
	 * that follows a wait that is harder to see would get that one's time too. */
	RESERVE_GAPS = 8,
	/* A long wait's pieces grow to this part of its age. */
	AGE_DIVISOR = 8,
};

enum shelf {
	NO_STACK,
	RUNNING_SHELF,
	LONG_WAIT_SHELF,
	FIRST_CLASS_SHELF
};
_Static_assert(FIRST_CLASS_SHELF + TT_WAIT_CLASSES <= TT_SHELF_COUNT, "a shelf for each class");

static struct tt_raw_sample recall(unsigned shelf)
{
	return (struct tt_raw_sample){.shelf = (uint8_t)shelf, .recalled = true};
}

static struct tt_raw_sample seen(const struct tt_wait_account *account, unsigned shelf)
{
	struct tt_raw_sample sample = {.shelf = (uint8_t)shelf};
	tt_blocked_describe(&account->look, &sample);
	return sample;
}

static struct tt_error *pay(const struct tt_wait_account *account,
			    const struct tt_wait_terms *terms, struct tt_raw_sample sample,
			    enum tt_activity activity, uint64_t weight)
{
	sample.cpu = activity == TT_RUNNING ? account->cpu : TT_NONE;
	sample.activity = (uint8_t)activity;
	sample.period = weight;
	struct tt_record record = {.kind = TT_RECORD_SAMPLE,
				   .pid = account->pid,
				   .tid = account->tid,
				   .event = terms->event,
				   .time = account->counted_until,
				   .sample = sample};
	return weight ? terms->next.take(terms->next.context, &record) : NULL;
}

/* Returns the time that has passed, if it was spent blocked. */
static uint64_t count_until(struct tt_wait_account *account, uint64_t time)
{
	uint64_t passed = time - TT_MIN(time, account->counted_until);
	account->counted_until += passed;
	if (account->activity == TT_BLOCKED)
		return passed;
	*(account->activity == TT_RUNNING ? &account->ran : &account->preempted) += passed;
	return 0;
}

/* A thread is preempted where it runs, so each part of its running brings its share of that. */
static struct tt_error *pay_running(struct tt_wait_account *account,
				    const struct tt_wait_terms *terms, struct tt_raw_sample sample,
				    uint64_t weight)
{
	uint64_t preempted = account->preempted;
	if (weight < account->ran)
		preempted = (uint64_t)((__uint128_t)preempted * weight / account->ran);
	if (!sample.recalled && preempted < terms->period / 4)
		preempted = 0;
	account->ran -= weight;
	account->preempted -= preempted;
	TT_TRY(pay(account, terms, sample, TT_RUNNING, weight));
	return pay(account, terms, sample, TT_PREEMPTED, preempted);
}

static struct tt_raw_sample last_running(const struct tt_wait_account *account)
{
	struct tt_raw_sample sample = recall(RUNNING_SHELF);
	sample.kernel = account->sampled_in_kernel;
	return sample;
}

/* Running time in which the clock should have given samples, beyond `reserve`. */
static struct tt_error *pay_gaps(struct tt_wait_account *account, const struct tt_wait_terms *terms,
				 uint64_t reserve)
{
	if (account->ran < reserve + terms->period)
		return NULL;
	struct tt_raw_sample sample =
		terms->gaps == TT_GAPS_LIKE_SAMPLES ? last_running(account) : recall(NO_STACK);
	sample.kernel |= terms->gaps == TT_GAPS_IN_KERNEL;
	uint64_t periods = (account->ran - reserve) / terms->period;
	return pay_running(account, terms, sample, periods * terms->period);
}

void tt_wait_account_drop_look(struct tt_wait_account *account)
{
	tt_blocked_free(&account->look);
	account->sight = TT_UNSEEN;
}

void tt_wait_account_confirm(struct tt_wait_account *account, uint64_t time)
{
	if (account->sight != TT_GLIMPSED || time < account->look.ended)
		return;
	if (account->activity == TT_BLOCKED && account->began <= account->look.began)
		account->sight = TT_SEEN;
	else
		tt_wait_account_drop_look(account);
}

static struct tt_error *pay_long_wait(struct tt_wait_account *account,
				      const struct tt_wait_terms *terms, uint64_t weight)
{
	if (account->sight != TT_SEEN || !weight)
		return pay(account, terms,
			   recall(account->sight == TT_SHELVED ? LONG_WAIT_SHELF : NO_STACK),
			   TT_BLOCKED, weight);
	struct tt_error *error =
		pay(account, terms, seen(account, LONG_WAIT_SHELF), TT_BLOCKED, weight);
	tt_blocked_free(&account->look);
	account->sight = TT_SHELVED;
	return error;
}

/* The chance that a look falls wholly within a wait. Gaps are spread evenly around the usual. */
static double chance_of_sight(const struct tt_wait_account *account,
			      const struct tt_wait_terms *terms, uint64_t length)
{
	uint64_t room =
		TT_MAX(length - (account->look.ended - account->look.began), length / 3 + 1);
	double gaps = (double)room / (double)terms->look_gap;
	double shortfall = TT_MAX(1.5 - gaps, 0);
	return PUNCTUALITY * (gaps < 0.5 ? gaps : 1 - shortfall * shortfall / 2);
}

/* The unseen time that a seen wait stands for: what its chance suggests, scaled by how much is
 * owed. */
static uint64_t share_of(const struct tt_wait_account *account, const struct tt_wait_terms *terms,
			 uint64_t length, uint64_t owed)
{
	double expected = (double)length / chance_of_sight(account, terms, length) - (double)length;
	double reserve = (double)(RESERVE_GAPS * terms->look_gap);
	/* Far more is owed where waits are hard to see, as when the woken thread finds no CPU. */
	double part = expected / reserve * TT_MAX((double)owed / reserve, 1);
	return (uint64_t)((double)owed * TT_MIN(part, 0.5));
}

/* The recorder stretches a wait when it takes the CPU from the thread that would end it. Such a
 * wait is brief, and yet has no unseen ones of its length. */
static unsigned class_before_stretching(const struct tt_wait_account *account,
					const struct tt_wait_terms *terms, unsigned index)
{
	unsigned likeliest = index;
	if (account->classes[index].owed >= terms->look_gap ||
	    SHORTEST_WAITS << 2 * index > terms->look_gap)
		return index;
	while (index--)
		if (account->classes[index].owed >
		    TT_MAX(account->classes[likeliest].owed, RESERVE_GAPS * terms->look_gap))
			likeliest = index;
	return likeliest;
}

static struct tt_error *pay_short_wait(struct tt_wait_account *account,
				       const struct tt_wait_terms *terms, uint64_t length)
{
	unsigned index = 0;
	while (length >= SHORTEST_WAITS << 2 * index)
		index++;
	if (account->sight == TT_SEEN)
		index = class_before_stretching(account, terms, index);
	struct tt_wait_class *class = &account->classes[index];
	if (!class->owed)
		class->owed_since = account->counted_until;
	if (account->sight != TT_SEEN) {
		class->owed += length;
		return NULL;
	}
	uint64_t share = share_of(account, terms, length, class->owed);
	class->owed -= share;
	class->seen_at = class->owed_since = account->counted_until;
	return pay(account, terms, seen(account, FIRST_CLASS_SHELF + index), TT_BLOCKED,
		   length + share);
}

/* Pays the classes that have gone without a seen wait for that long. */
static struct tt_error *pay_classes(struct tt_wait_account *account,
				    const struct tt_wait_terms *terms, uint64_t time,
				    uint64_t patience)
{
	for (unsigned index = 0; index < TT_WAIT_CLASSES; index++) {
		struct tt_wait_class *class = &account->classes[index];
		uint64_t owed = class->owed;
		if (!owed || class->owed_since + patience > time)
			continue;
		class->owed = 0;
		bool known = class->seen_at && class->seen_at + MEMORY > time;
		TT_TRY(pay(account, terms, recall(known ? FIRST_CLASS_SHELF + index : NO_STACK),
			   TT_BLOCKED, owed));
	}
	return NULL;
}

struct tt_error *tt_wait_account_switch(struct tt_wait_account *account,
					const struct tt_wait_terms *terms,
					enum tt_activity activity, uint64_t time)
{
	tt_wait_account_confirm(account, time);
	uint64_t blocked = count_until(account, time);
	if (account->counted_until - account->began >= TT_LONG_WAIT)
		TT_TRY(pay_long_wait(account, terms, blocked));
	else if (blocked)
		TT_TRY(pay_short_wait(account, terms, blocked));
	/* A look may be ahead of the stream, and belong to a later wait. */
	if (account->sight != TT_GLIMPSED || account->look.began < time)
		tt_wait_account_drop_look(account);
	account->activity = activity;
	account->began = account->counted_until;
	return NULL;
}

struct tt_error *tt_wait_account_sample(struct tt_wait_account *account,
					const struct tt_wait_terms *terms,
					const struct tt_record *record)
{
	if (account->activity != TT_RUNNING)
		TT_TRY(tt_wait_account_switch(account, terms, TT_RUNNING, record->time));
	count_until(account, record->time);
	account->cpu = record->sample.cpu;
	account->sampled_in_kernel = record->sample.kernel;
	/* Each CPU has its own clock, so a sample may come a period late. */
	TT_TRY(pay_gaps(account, terms, record->sample.period + terms->period));
	struct tt_raw_sample sample = record->sample;
	sample.shelf = RUNNING_SHELF;
	return pay_running(account, terms, sample, TT_MIN(sample.period, account->ran));
}

static bool piece_is_due(const struct tt_wait_account *account, const struct tt_wait_terms *terms,
			 uint64_t time)
{
	uint64_t piece = TT_MIN((time - account->began) / AGE_DIVISOR, terms->longest_piece);
	piece = account->sight < TT_SEEN ? PATIENCE + terms->backlog
					 : TT_MAX(piece, terms->shortest_piece);
	return time - account->counted_until >= piece;
}

/* A small first piece shows whether the look has to reach further. */
static uint64_t end_of_piece(const struct tt_wait_account *account, uint64_t time)
{
	return account->sight == TT_SEEN && account->truncated
		       ? account->counted_until + TT_MILLISECOND
		       : time;
}

struct tt_error *tt_wait_account_update(struct tt_wait_account *account,
					const struct tt_wait_terms *terms, uint64_t time)
{
	if (time < account->counted_until)
		return NULL;
	if (account->activity != TT_BLOCKED)
		count_until(account, time);
	else if (piece_is_due(account, terms, time))
		TT_TRY(pay_long_wait(account, terms,
				     count_until(account, end_of_piece(account, time))));
	TT_TRY(pay_gaps(account, terms, terms->period));
	if (account->preempted >= terms->longest_piece) {
		TT_TRY(pay(account, terms, last_running(account), TT_PREEMPTED,
			   account->preempted));
		account->preempted = 0;
	}
	return pay_classes(account, terms, time, PATIENCE);
}

struct tt_error *tt_wait_account_settle(struct tt_wait_account *account,
					const struct tt_wait_terms *terms, uint64_t time)
{
	TT_TRY(tt_wait_account_switch(account, terms, TT_RUNNING, time));
	tt_wait_account_drop_look(account);
	TT_TRY(pay_classes(account, terms, account->counted_until, 0));
	TT_TRY(pay_gaps(account, terms, 0));
	for (unsigned index = 0; index < TT_WAIT_CLASSES; index++)
		account->classes[index].seen_at = 0;
	return pay_running(account, terms, last_running(account), account->ran);
}
