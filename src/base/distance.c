#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <ticktally/text.h>

#include "base/util.h"

enum {
	LONGEST_WORD = 64
};

static bool alike(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
	for (size_t i = 0; i <= a_length; i++)
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			size_t replaced = cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]);
			size_t best = TT_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			best = TT_MIN(best, replaced);
			if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) &&
			    alike(a[i - 2], b[j - 1]))
				best = TT_MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	return cost[a_length][b_length];
}

size_t tt_text_distance(const char *typed, const char *candidate)
{
	size_t typed_length = strlen(typed);
	size_t length = strlen(candidate);
	if (typed_length > LONGEST_WORD || length > LONGEST_WORD)
		return SIZE_MAX;
	size_t distance = edit_distance(typed, typed_length, candidate, length);
	bool begins = typed_length > 1 && !strncasecmp(typed, candidate, typed_length);
	return begins || distance <= (typed_length + 1) / 3 ? distance : SIZE_MAX;
}
