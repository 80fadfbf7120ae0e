/* A library whose entry calls LEAF from a frame of PADDING bytes. With -DAT_LOAD the loader does.
 */
#include <string.h>

#include "burn.h"

#ifndef LEAF
#define LEAF leaf
#endif
#ifndef PADDING
#define PADDING 200
#endif

FRAME static void LEAF(long milliseconds)
{
	BURN(milliseconds);
}

FRAME void entry(long milliseconds)
{
	char bytes[PADDING];
	KEEP(memset(bytes, 1, sizeof(bytes)));
	LEAF(milliseconds);
}

#ifdef AT_LOAD
FRAME __attribute__((constructor)) static void at_load(void)
{
	entry(150);
}
#endif
