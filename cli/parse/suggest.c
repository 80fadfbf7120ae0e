#include "parse/suggest.h"

#include <ticktally/text.h>

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
	size_t distance = tt_text_distance(suggestion->typed, candidate);
	if (distance < (suggestion->best ? suggestion->distance : SIZE_MAX)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
