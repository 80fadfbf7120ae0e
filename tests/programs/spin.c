/* spin MILLISECONDS: burns that much CPU time in one function. -DLEAF=NAME renames it. */
#include "burn.h"

#ifndef LEAF
#define LEAF spin
#endif

FRAME static void LEAF(long milliseconds)
{
	BURN(milliseconds);
}

int main(int argc, char **argv)
{
	LEAF(argc > 1 ? NUMBER(argv[1]) : 200);
	return 0;
}
