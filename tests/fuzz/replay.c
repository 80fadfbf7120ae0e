/* fuzz-replay TARGET SCRATCH FILE...: gives each file to a target, and prints the names of those
 * that its parser did not refuse. */
#include <stdio.h>
#include <sys/stat.h>

#include "fuzz/harness.h"

static void replay(fuzz_target *target, const char *path)
{
	FILE *file = fopen(path, "re");
	struct stat status;
	REQUIRE(file && fstat(fileno(file), &status) == 0);
	/* No larger than the file, so that the sanitizers see a read past its end. */
	size_t size = (size_t)status.st_size;
	TT_AUTO_FREE uint8_t *bytes = malloc(size);
	REQUIRE(bytes && fread(bytes, 1, size, file) == size);
	fclose(file);
	fprintf(stderr, "%s\n", path);
	size_t before = fuzz_accepted();
	target(tt_cursor_over(bytes, size));
	if (fuzz_accepted() > before)
		puts(path);
}

int main(int argc, char **argv)
{
	if (argc < 4) {
		fputs("usage: fuzz-replay TARGET SCRATCH FILE...\n", stderr);
		return 2;
	}
	fuzz_target *target = fuzz_start(argv[1], argv[2], true);
	for (int i = 3; i < argc; i++)
		replay(target, argv[i]);
	return 0;
}
