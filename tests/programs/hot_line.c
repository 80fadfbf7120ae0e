/* Each function's time goes to a known line, which a comment marks. */
#include <stdio.h>
#include <stdlib.h>

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void only_inlined(unsigned long count)
{
	/* clang-format off */
	for (unsigned long i = 0; i < count; i++) sink = sink * 3 + i; /* hot: only_inlined */
	/* clang-format on */
}

__attribute__((cold, noinline)) void complain(unsigned long count)
{
	printf("%lu\n", count);
}

__attribute__((noinline)) void churn_first(unsigned long count)
{
	sink = 1;
	sink = 2;
	sink = 3;
	sink = 4;
	sink = 5;
	sink = 6;
	sink = 7;
	sink = 8; /* cold: churn_first */
	sink = 9;
	sink = 10;
	sink = 11;
	sink = 12;
	/* clang-format off */
	for (unsigned long i = 0; i < count; i++) sink = sink * 7 + i; /* hot: churn_first */
	/* clang-format on */
	if (count == 1) {
		complain(count);
		complain(sink);
	}
	fflush(stdout);
}

__attribute__((noinline)) void churn_second(unsigned long count)
{
	sink = 0;
	only_inlined(count); /* hot: churn_second */
}

int main(int count, char **words)
{
	unsigned long rounds = count > 1 ? strtoul(words[1], NULL, 10) : 40000000;
	churn_first(2 * rounds); /* hot: main */
	churn_second(rounds);
	only_inlined(rounds / 2);
	return 0;
}
