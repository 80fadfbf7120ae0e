#include "count/backend.h"

#include <stdio.h>

void tt_feed_fail(struct tt_feed *feed, unsigned quantities, struct tt_error *error)
{
	tt_vector_each(slot, &feed->slots)
		if (quantities >> (*slot)->quantity & 1 && !(*slot)->failure)
			(*slot)->info.failure = (*slot)->failure = tt_error_copy(error);
	tt_error_free(error);
}

struct tt_error *tt_slot_mark_user_only(struct tt_slot *slot)
{
	if (slot->user_name)
		return NULL;
	/* Modifiers follow a PMU's closing slash, or other modifiers, without a colon. */
	const char *name = slot->event->name;
	const char *last = name + strlen(name);
	while (last > name && strchr("pPGHIDSWebh", last[-1]))
		last--;
	bool joins = last > name && strchr(":/", last[-1]);
	char *marked;
	TT_TRY_ALLOC(asprintf(&marked, "%s%s", name, joins ? "u" : ":u") >= 0);
	slot->info.name = slot->user_name = marked;
	return NULL;
}
