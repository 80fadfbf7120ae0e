/* naps COUNT MEBIBYTES: once its input has ended, touches that much memory, sleeps COUNT times and
 * prints how often it was switched out in all. */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "burn.h"

int main(int argc, char **argv)
{
	MUST(argc == 3);
	while (getchar() != EOF)
		continue;
	size_t size = (size_t)NUMBER(argv[2]) << 20;
	char *memory = malloc(size + 1);
	MUST(memory);
	memset(memory, 1, size);
	KEEP(memory);
	free(memory);
	struct rusage usage;
	/* A sleep that is over before it has begun switches nothing, and so does not count. */
	do {
		usleep(50);
		MUST(!getrusage(RUSAGE_SELF, &usage));
	} while (usage.ru_nvcsw < NUMBER(argv[1]));
	printf("%ld\n", usage.ru_nvcsw + usage.ru_nivcsw);
	return 0;
}
