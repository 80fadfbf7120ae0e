/* Finding the word that a user probably meant. */
#pragma once

#include <stddef.h>

/* Set `typed`, then offer each candidate. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is near enough. */
	size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);
