/* Turns one thread's time into samples, so that their weights add up to its lifetime. The switches
 * give the exact time in each state, and the stacks that were seen share it out.
 * docs/off-cpu.md gives the reasoning. */
#pragma once

#include "source/blocked.h"

/* A shorter wait stands for others of about its length. A longer one stands for itself alone. */
#define TT_LONG_WAIT (32 * TT_MILLISECOND)
enum {
	TT_WAIT_CLASSES = 6
};

/* Where a thread was when it ran and gave no samples. */
enum tt_gaps {
	TT_GAPS_UNKNOWN,
	TT_GAPS_IN_KERNEL,
	TT_GAPS_LIKE_SAMPLES, /* The clock misses a little of every turn on a CPU. */
};

/* What all the accounts share. */
struct tt_wait_terms {
	struct tt_sink next;
	uint32_t event;
	uint64_t period;   /* Of the clock that samples running threads. */
	uint64_t look_gap; /* The usual time from one look at a thread to the next. */
	uint64_t backlog;  /* How long a thread may have to stand in line for a look. */
	/* Of a long wait, in one sample. No less than TT_LONG_WAIT. */
	uint64_t shortest_piece, longest_piece;
	enum tt_gaps gaps;
};

/* What is known of the stack of the wait that a thread is in. */
enum tt_sight {
	TT_UNSEEN,
	TT_GLIMPSED, /* The switches have yet to show that the look holds. */
	TT_SEEN,
	TT_SHELVED, /* Its stack has been passed on. */
	TT_HIDDEN,  /* It cannot be seen. */
};

struct tt_wait_account {
	uint32_t pid, tid, cpu;
	enum tt_activity activity;
	uint64_t began;		/* That activity. */
	uint64_t counted_until; /* Earlier time is in samples, or owed below. */
	uint64_t ran, preempted;
	bool sampled_in_kernel;
	struct tt_wait_class {
		uint64_t owed;
		uint64_t owed_since;
		uint64_t seen_at; /* 0 while its shelf is empty. */
	} classes[TT_WAIT_CLASSES];
	enum tt_sight sight;
	struct tt_blocked look;
	bool truncated; /* The stack may go on beyond the look. */
};

/* Each of these passes on the samples that become due. */

struct tt_error *tt_wait_account_switch(struct tt_wait_account *account,
					const struct tt_wait_terms *terms,
					enum tt_activity activity, uint64_t time);
/* For a sample of the running thread. */
struct tt_error *tt_wait_account_sample(struct tt_wait_account *account,
					const struct tt_wait_terms *terms,
					const struct tt_record *record);
/* Pays what has been owed for too long. The thread has not switched before `time`. */
struct tt_error *tt_wait_account_update(struct tt_wait_account *account,
					const struct tt_wait_terms *terms, uint64_t time);
/* Pays all that is owed up to `time`, and forgets the stacks. */
struct tt_error *tt_wait_account_settle(struct tt_wait_account *account,
					const struct tt_wait_terms *terms, uint64_t time);

/* Keeps or drops a glimpse, once every switch before `time` is known. */
void tt_wait_account_confirm(struct tt_wait_account *account, uint64_t time);
void tt_wait_account_drop_look(struct tt_wait_account *account);
