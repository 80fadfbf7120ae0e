/* Does a fixed amount of work in three functions: fixed_work ROUNDS. They take short turns, so a
 * machine whose speed varies slows them alike. -DPARSE=130 makes one 30% slower. */
#include <stdlib.h>

#ifndef PARSE
#define PARSE 100
#endif
#ifndef MIX_IS
#define MIX_IS noinline
#endif

static unsigned long state = 1;

#define STEPS(count)                                     \
	for (int step = 0; step < (count); step++) {     \
		state = state * 6364136223846793005 + 1; \
		state ^= state >> 29;                    \
		__asm__ volatile("" : "+r"(state));      \
	}

static __attribute__((noinline)) void parse(void)
{
	STEPS(PARSE * 400)
}

__attribute__((MIX_IS)) static void mix(void)
{
	STEPS(21000)
}

static __attribute__((noinline)) void emit(void)
{
	mix();
	STEPS(9000)
}

int main(int argc, char **argv)
{
	for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1000; round > 0; round--) {
		parse();
		emit();
	}
	return 0;
}
