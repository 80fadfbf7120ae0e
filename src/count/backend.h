/* What a counter set asks of a way to count. */
#pragma once

#include <ticktally/counters.h>

#include "count/caller.h"
#include "count/reading.h"
#include "count/tasks.h"

struct tt_ledger;

/* What is counted. */
struct tt_counted {
	enum tt_counters_scope scope;
	int id;	     /* A task or a CPU; never 0 for the caller. */
	bool is_own; /* It is the thread or process that opened the set. */
	bool tolerant;
	bool direct; /* TT_COUNTERS_MSR */
	struct tt_caller opener;
	struct tt_ledger *run; /* For a held command, whose exec enables the set. */
	tt_pids threads;       /* Those that exist at the open; -1 alone for a CPU. */
};

/* One event of a set. */
struct tt_slot {
	struct tt_reading reading; /* Its back end keeps this up to date. */
	struct tt_reading origin;  /* What is taken off the reading to give the count. */
	uint64_t floor;		   /* The highest value so far. */
	/* Why it is not counted. A back end may set this at a read too, for good. */
	struct tt_error *failure;
	/* What its back end may take it for: TT_QUANTITY_OTHER when limited to one mode. */
	enum tt_quantity quantity;
	bool claimed;
	bool direct;	/* It is for tt_backend_msr, which takes no others. */
	bool user_only; /* Kernel mode was refused. */
	struct tt_event *event;
	char *user_name;	/* The event's name with ":u", once that applies. */
	struct tt_reading held; /* The count while the set is disabled. */
	struct tt_counter_info info;
};

/* A back end's state starts with this. */
struct tt_feed {
	const struct tt_backend *backend;
	const struct tt_counted *target;
	TT_VECTOR(struct tt_slot *) slots;
	unsigned quantities; /* Those of its slots. */
};

struct tt_backend {
	size_t size; /* Of its state, which starts as zeros. */
	/* Gives a failure to each slot that it cannot count, or returns one for them all. */
	struct tt_error *(*open)(struct tt_feed *feed);
	/* NULL if it counts all the time; the set then leaves out what came while disabled. */
	struct tt_error *(*set_enabled)(struct tt_feed *feed, bool enabled);
	/* Updates its slots' readings. Without `exact_times`, only their ratio need be right. */
	struct tt_error *(*read)(struct tt_feed *feed, bool exact_times);
	/* Due whether or not the open worked. */
	void (*close)(struct tt_feed *feed);
};

extern const struct tt_backend tt_backend_own_thread; /* getrusage behind a mapped page */
extern const struct tt_backend tt_backend_accounting; /* getrusage, wait4 and /proc */
extern const struct tt_backend tt_backend_perf;	      /* counting perf events */
extern const struct tt_backend tt_backend_switches;   /* the kernel's records of switches */
/* The processor's registers. An error from its open fails even a tolerant set. */
extern const struct tt_backend tt_backend_msr;

/* As tt_events_parse, for a set that may use tt_backend_msr. */
struct tt_error *tt_msr_events_parse(const char *text, tt_events *events);

enum {
	TT_PLAIN_WORDS = 20
};

/* A descriptor whose read has, from word `first`, a feed's counts in order, and they
 * need no scaling. */
struct tt_plain_group {
	int fd;
	size_t first, size; /* `size` is in bytes, and 0 if there is no such descriptor. */
};

struct tt_plain_group tt_perf_plain_group(const struct tt_feed *feed);

/* Adds ":u" to the name in its info. */
struct tt_error *tt_slot_mark_user_only(struct tt_slot *slot);
/* Gives a copy of `error`, which it frees, to the slots of these quantities. */
void tt_feed_fail(struct tt_feed *feed, unsigned quantities, struct tt_error *error);

static inline void tt_feed_publish(struct tt_feed *feed, const struct tt_tally *tally)
{
	for (size_t i = 0; i < feed->slots.count; i++) {
		struct tt_slot *slot = feed->slots.items[i];
		slot->reading.raw = tt_tally_get(tally, slot->quantity);
	}
}

/* The fields that say whom an event follows, and from when. */
static inline void tt_counted_aim(const struct tt_counted *target, struct perf_event_attr *attr)
{
	attr->inherit = target->scope == TT_SCOPE_PROCESS;
	attr->enable_on_exec = target->run && attr->disabled;
}
