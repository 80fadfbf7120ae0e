/* A book holds the totals of regions, in an account for each name and thread. Only that thread
 * writes an account, at every call, so the book is up to date however a program ends. Its memory
 * may be shared with other processes: nothing in it is trusted to be in range. */
#pragma once

#include <ticktally/regions.h>

#include "kernel/shared.h"

#define TT_LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define TT_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

enum {
	TT_BOOK_BUCKETS = 4096,
	TT_BOOK_EVENTS_SIZE = 8192,
	/* The time, then each event's raw count, then how long each was enabled, then running. */
	TT_MEASURES_MAX = 1 + 3 * TT_REGION_EVENTS_MAX,
};

enum tt_omission {
	TT_OMITTED_TOO_DEEP,
	TT_OMITTED_BAD_NAME,
	TT_OMITTED_NO_ROOM,
	TT_OMISSIONS,
};

/* The words of a set of figures. */
enum {
	TT_FIGURE_MISSING, /* A bit for each event that some call could not count. */
	TT_FIGURE_CALLS,
	TT_FIGURE_OPEN,
	TT_FIGURE_ABANDONED,
	TT_FIGURE_UNBALANCED,
	TT_FIGURE_MEASURES, /* From here on, an inclusive and an exclusive word for each measure. */
};

enum tt_account_state {
	TT_ACCOUNT_UNUSED,
	TT_ACCOUNT_OWNED,
	TT_ACCOUNT_RELEASED,
};

struct tt_account {
	uint32_t state;
	uint32_t next; /* In its bucket. Links count from 1. */
	int32_t process, thread;
	char name[TT_REGION_NAME_MAX + 1];
	uint64_t figures[]; /* Its owner's, and then the sum of its earlier owners'. */
};

struct tt_book_header {
	uint64_t magic;
	uint64_t user_only; /* A bit for each event that is counted in user mode alone. */
	uint64_t accounts_taken;
	uint64_t omitted[TT_OMISSIONS];
	uint64_t event_count;
	char events[TT_BOOK_EVENTS_SIZE];
	struct tt_book_bucket {
		uint32_t first, released;
	} buckets[TT_BOOK_BUCKETS];
} __attribute__((aligned(TT_CACHE_LINE)));

/* One process's view of a book. */
struct tt_book {
	struct tt_book_header *header;
	size_t event_count;
	struct tt_counters *description; /* Its maker's events, which are never enabled. */
	struct tt_shared shared;
	size_t users;
};

static inline size_t tt_book_measures(const struct tt_book *book)
{
	return 1 + 3 * book->event_count;
}

static inline size_t tt_book_figures(const struct tt_book *book)
{
	return TT_FIGURE_MEASURES + 2 * tt_book_measures(book);
}

/* Into all zeros. tt_book_close is due whether or not this fails. */
struct tt_error *tt_book_create(struct tt_book *book, const char *events, bool shared);
/* Finds the book that the environment names, for good. */
bool tt_book_attach(struct tt_book *book);
void tt_book_close(struct tt_book *book);

/* The book's events on the calling thread, or NULL. `missing` gets those that it cannot count. */
struct tt_counters *tt_book_open_counters(const struct tt_book *book, uint64_t *missing);

/* NULL past the last one in use. */
struct tt_account *tt_book_account(const struct tt_book *book, size_t index);
/* An account for the calling thread, or NULL if the book is full. */
struct tt_account *tt_book_claim(const struct tt_book *book, const char *name);
/* Keeps its figures, and lets another thread have it once the book fills up. */
void tt_book_release(const struct tt_book *book, struct tt_account *account);
void tt_book_omit(const struct tt_book *book, enum tt_omission why);
void tt_book_add_figures(const struct tt_book *book, uint64_t *sum, const uint64_t *more);

struct tt_error *tt_book_read(const struct tt_book *book, uint64_t flags, struct tt_regions **out);
