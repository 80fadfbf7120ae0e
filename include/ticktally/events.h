/* libticktally: the events of this machine, and which of them this user can count. */
#ifndef TICKTALLY_EVENTS_H
#define TICKTALLY_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <ticktally/error.h>

#ifdef __cplusplus
extern "C" {
#endif

enum tt_event_kind {
	TT_EVENT_SOFTWARE,
	TT_EVENT_HARDWARE,
	TT_EVENT_CACHE,
	TT_EVENT_PMU, /* Named by a driver, in sysfs. */
	TT_EVENT_BREAKPOINT,
	TT_EVENT_TRACEPOINT,
	TT_EVENT_VENDOR, /* Named by the processor's manual, through libpfm4. */
};

/* One lower-case word; NULL after the last kind. */
TT_API const char *tt_event_kind_name(enum tt_event_kind kind);

/* The events that a search found. */
struct tt_catalogue;

enum tt_catalogue_flags {
	TT_CATALOGUE_ALL = 1, /* Keep the events that do not open, too. */
};

struct tt_catalogue_opts {
	size_t size; /* sizeof(struct tt_catalogue_opts) */
	/* A kind's name, a pattern with wildcards for the whole name, or else text to find in names
	 * and descriptions. Letter case does not matter. NULL matches everything. */
	const char *search;
	uint64_t flags; /* enum tt_catalogue_flags */
};

struct tt_catalogue_entry {
	const char *name;    /* As tt_counters_open takes it; a breakpoint's is a pattern. */
	const char *aliases; /* Separated by spaces. */
	const char *description;
	const struct tt_error *failure; /* Why it does not open, or NULL. */
	uint32_t kind;			/* enum tt_event_kind */
	bool user_only;			/* This user can count it only in user mode. */
	bool system_wide;		/* It counts for CPUs, and never for a program. */
	/* False for a tracepoint that was judged by the caller's rights, as trying one is slow. */
	bool probed;
};

/* Finds the matching events, in the order of their kinds, and tries to open each. */
TT_API struct tt_error *tt_catalogue_open(const struct tt_catalogue_opts *opts,
					  struct tt_catalogue **out);
/* Counts from 0, and gives NULL after the last. The catalogue owns the entries. */
TT_API const struct tt_catalogue_entry *tt_catalogue_entry(const struct tt_catalogue *catalogue,
							   size_t index);
/* Why a kind that the search bears on has no entry; otherwise NULL. */
TT_API const struct tt_error *tt_catalogue_gap(const struct tt_catalogue *catalogue,
					       enum tt_event_kind kind);
/* Releases it. Accepts NULL. */
TT_API void tt_catalogue_close(struct tt_catalogue *catalogue);

#ifdef __cplusplus
}
#endif
#endif
