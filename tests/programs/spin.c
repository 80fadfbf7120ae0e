/* spin MILLISECONDS [MORE]: burns that much CPU time in one function; -DLEAF=NAME renames it.
 * With MORE it then prints a line, waits for the end of its input, and burns that much again. */
#include <stdio.h>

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
	if (argc > 2) {
		puts("waiting");
		fflush(stdout);
		while (getchar() != EOF)
			continue;
		LEAF(NUMBER(argv[2]));
	}
	return 0;
}
