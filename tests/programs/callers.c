/* Stacks whose true callers can be read from the leaf: leaf_ab runs only below caller_a, then
 * caller_b. The route is kept in a global, so that nothing in the deep frames gives it away.
 *
 * callers twins MILLISECONDS TURN: caller_a and caller_b, whose frames are the same size, take
 *   turns of TURN microseconds above one recursion of about 160 KiB.
 * callers mixed MILLISECONDS TURN: random routes of three callers, each route at its own depth,
 *   from a few frames to about 200 KiB. */
#include <stdbool.h>
#include <string.h>

#include "burn.h"

static long turn_microseconds;
static unsigned route, levels, padding;
static void (*chosen_leaf)(void);

static int64_t wall_microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define LEAF(name)                                                          \
	FRAME static void leaf_##name(void)                                 \
	{                                                                   \
		for (int64_t end = wall_microseconds() + turn_microseconds; \
		     wall_microseconds() < end;) {                          \
			SPIN(5000)                                          \
		}                                                           \
	}

LEAF(a)
LEAF(b)
LEAF(aaa)
LEAF(aab)
LEAF(aba)
LEAF(abb)
LEAF(baa)
LEAF(bab)
LEAF(bba)
LEAF(bbb)

static void (*const twin_leaves[])(void) = {leaf_a, leaf_b};
static void (*const mixed_leaves[])(void) = {leaf_aaa, leaf_aab, leaf_aba, leaf_abb,
					     leaf_baa, leaf_bab, leaf_bba, leaf_bbb};

static void choose(unsigned left);

FRAME static void descend(unsigned depth, unsigned left)
{
	volatile char bytes[240];
	bytes[0] = 0;
	if (depth)
		descend(depth - 1, left);
	else
		choose(left);
	KEEP(bytes);
}

#define CALLER(name)                                   \
	FRAME static void caller_##name(unsigned left) \
	{                                              \
		descend(padding, left);                \
	}

CALLER(a)
CALLER(b)

FRAME static void choose(unsigned left)
{
	if (!left)
		chosen_leaf();
	else if (route >> (left - 1) & 1)
		caller_b(left - 1);
	else
		caller_a(left - 1);
}

int main(int argc, char **argv)
{
	MUST(argc == 4);
	bool twins = !strcmp(argv[1], "twins");
	turn_microseconds = NUMBER(argv[3]);
	levels = twins ? 1 : 3;
	uint64_t seed = 1;
	REPEAT_FOR(NUMBER(argv[2])) {
		seed = seed * 6364136223846793005 + 1442695040888963407;
		route = twins ? !route : seed >> 61;
		padding = twins ? 600 : route * route * 5;
		chosen_leaf = (twins ? twin_leaves : mixed_leaves)[route];
		choose(levels);
	}
	return 0;
}
