/* Burns in `outer` and, twice as long, in `inner`, which is inlined into it. */
#include "burn.h"

static inline __attribute__((always_inline)) void inner(void)
{
	BURN(100);
}

FRAME static void outer(void)
{
	BURN(50);
	inner();
}

int main(void)
{
	outer();
	return 0;
}
