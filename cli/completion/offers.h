/* The words that completion offers, each printed as a line. What cannot be had is left out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In the word "--event=cycles,ins", the part that is being completed is "ins". */
struct typed {
	const char *word;
	const char *part; /* Points into `word`. */
};

/* Narrows the part to what follows its last comma. */
struct typed last_in_list(struct typed typed);

/* Prints the whole word, if `candidate` begins with the part and is safe to show. */
void offer(const struct typed *typed, const char *candidate, const char *description);
void offer_keywords(const struct typed *typed, const char *(*keyword)(size_t index));
void offer_events(struct typed typed);
/* The ids of this user's processes or threads; for root, of everyone's. */
void offer_tasks(struct typed typed, bool threads);
/* The names that a recording has under a key of `report --by`, or under "event". */
void offer_recorded(const struct typed *typed, const char *path, const char *key);
