#include "fuzz/harness.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

static const struct {
	const char *name;
	fuzz_target *run;
} targets[] = {
	{"tally", fuzz_tally},	     {"perf_data", fuzz_perf_data},
	{"events", fuzz_events},     {"expression", fuzz_expression},
	{"perf_map", fuzz_perf_map}, {"jitdump", fuzz_jitdump},
	{"labels", fuzz_labels},     {"elf", fuzz_elf},
};

static char scratch_folder[PATH_MAX];
static bool takes_every_way;
static size_t accepted;

fuzz_target *fuzz_start(const char *name, const char *scratch, bool thorough)
{
	REQUIRE(realpath(scratch, scratch_folder));
	REQUIRE(setenv("HOME", scratch_folder, 1) == 0);
	REQUIRE(setenv("XDG_CACHE_HOME", scratch_folder, 1) == 0);
	REQUIRE(setenv("DEBUGINFOD_URLS", "", 1) == 0);
	takes_every_way = thorough;
	for (size_t i = 0; i < TT_COUNT(targets); i++)
		if (strcmp(targets[i].name, name) == 0)
			return targets[i].run;
	fprintf(stderr, "there is no fuzz target '%s'\n", name);
	exit(2);
}

const char *fuzz_scratch(void)
{
	return scratch_folder;
}

const char *fuzz_file(struct tt_cursor input)
{
	static char path[PATH_MAX + sizeof("/input")];
	static int fd = -1;
	if (fd < 0) {
		snprintf(path, sizeof(path), "%s/input", scratch_folder);
		fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	}
	size_t size = tt_cursor_left(&input);
	REQUIRE(pwrite(fd, input.at, size, 0) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
	return path;
}

bool fuzz_takes(struct tt_cursor input, size_t index, size_t count)
{
	return takes_every_way || tt_hash_bytes(input.at, tt_cursor_left(&input)) % count == index;
}

void fuzz_fail(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: not so: %s\n", file, line, what);
	abort();
}

bool fuzz_succeeds(struct tt_error *error)
{
	if (!error)
		return true;
	REQUIRE(tt_error_kind(error) != TT_ERR_NO_MEMORY);
	REQUIRE(*tt_error_cause(error));
	REQUIRE(tt_error_kind(error) != TT_ERR_LIMIT || *tt_error_remedy(error));
	tt_error_free(error);
	return false;
}

void fuzz_read_text(const char *text)
{
	REQUIRE(text);
	volatile size_t length = strlen(text);
	(void)length;
}

void fuzz_accept(void)
{
	accepted++;
}

size_t fuzz_accepted(void)
{
	return accepted;
}
