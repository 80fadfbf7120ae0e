#include "source/gearbox.h"

/* The stacks must have fitted for this long, and eight times as long after each regret. */
#define FIRST_CALM (100 * TT_MILLISECOND)
enum {
	MOST_REGRETS = 6
};

bool tt_gearbox_choose(struct tt_gearbox *gearbox, uint64_t depth, uint64_t now)
{
	if (depth > TT_SMALL_COPY || !gearbox->calm_since) {
		gearbox->regrets += gearbox->small && gearbox->regrets < MOST_REGRETS;
		gearbox->calm_since = now;
	}
	gearbox->small = now - gearbox->calm_since >= FIRST_CALM << 3 * gearbox->regrets;
	return gearbox->small;
}
