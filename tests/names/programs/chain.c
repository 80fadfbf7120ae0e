#include "leaf.h"

volatile int sink;

static INLINE void middle(int count)
{
	for (int i = 0; i < count; i++) {
		int square = i * i;
		if (__builtin_expect(sink == 7, 0))
			sink = other(square);
		leaf(); /* @middle */
	}
}

static OUTLINE void outer(int count, int step)
{
	middle(count); /* @outer */
	sink += step;
}

int main(int argc, char **argv)
{
	outer(argc, 3);
	outer(argv != 0, 3);
	SPOT(main); /* @main */
	return other(argc);
}
