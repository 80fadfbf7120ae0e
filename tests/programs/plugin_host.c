/* plugin_host swap FIRST SECOND: takes turns with two libraries, printing where each was loaded.
 * plugin_host unlink LIBRARY: removes the library as soon as it is loaded, then runs it. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

FRAME static void use(const char *path, long milliseconds, bool remove)
{
	void *library = dlopen(path, RTLD_NOW);
	MUST(library && (!remove || !unlink(path)));
	void (*entry)(long) = dlsym(library, "entry");
	printf("%lx\n", (unsigned long)entry >> 12);
	entry(milliseconds);
	dlclose(library);
}

FRAME static void use_first(const char *path)
{
	use(path, 4, false);
}

FRAME static void use_second(const char *path)
{
	use(path, 4, false);
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "unlink"))
		use(argv[2], 200, true);
	for (int turn = 0; argc == 4 && turn < 30; turn++) {
		use_first(argv[2]);
		use_second(argv[3]);
	}
	return 0;
}
