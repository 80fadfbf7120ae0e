/* Faults 100 times with the stack pointer in a page that was never touched. */
#include "burn.h"

FRAME static void descend(int depth) /* NOLINT(misc-no-recursion) */
{
	volatile char room[8192];
	room[0] = 1;
	if (depth)
		descend(depth - 1);
	room[0]++;
}

int main(void)
{
	descend(100);
	return 0;
}
