#pragma once

#include "spot.h"

extern volatile int sink;
int other(int count);

static INLINE void leaf(void) /* @leaf_declared */
{
	SPOT(leaf); /* @leaf */
}
