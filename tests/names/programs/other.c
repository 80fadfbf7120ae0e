#include "leaf.h"

/* The linker drops this, and leaves debug information that spans the addresses of all the rest. */
void dropped(void);
void dropped(void)
{
	__asm__ volatile(".fill 20000, 1, 0");
	sink = 1;
}

OUTLINE int other(int count)
{
	sink = count;
	leaf(); /* @other */
	return sink;
}
