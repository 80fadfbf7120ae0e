/* Damages a file in many seeded ways, and names all the code of a binary after each.
 *
 * usage: mutate BINARY VICTIM ROUNDS
 *
 * VICTIM is the binary or one of its debug files. Prints how many rounds gave a warning. */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>

#include "symbol/naming.h"
#include "unit/unit.h"

#define ADDRESS_STEP 3

struct region {
	uint64_t offset, size;
};

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "%s\n", what);
	_exit(1);
}

/* Each part of the file is as likely as any other, however small it is. */
static struct region pick_region(const struct tt_elf *elf, uint64_t *seed)
{
	uint64_t headers = TT_MIN(elf->size, 64 * elf->sections.count);
	for (;;) {
		size_t pick = next_random(seed) % (elf->sections.count + 4);
		if (pick == elf->sections.count)
			return (struct region){0, TT_MIN(elf->size, TT_KIB)};
		if (pick > elf->sections.count)
			return (struct region){elf->size - headers, headers};
		const struct tt_section *section = &elf->sections.items[pick];
		bool loaded = section->flags & SHF_ALLOC;
		if (section->size && section->type != SHT_NOBITS &&
		    (!loaded || next_random(seed) % 4 == 0))
			return (struct region){section->offset, section->size};
	}
}

/* Returns the new size. */
static size_t damage(const struct tt_elf *elf, uint8_t *bytes, uint64_t *seed)
{
	static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xff};
	memcpy(bytes, elf->data, elf->size);
	struct region region = pick_region(elf, seed);
	for (uint64_t left = 1 + next_random(seed) % 6; left; left--) {
		uint64_t at = next_random(seed) % region.size, kind = next_random(seed) % 4;
		uint64_t value = next_random(seed);
		memset(bytes + region.offset + at,
		       kind < 2 ? edges[value % sizeof(edges)] : (uint8_t)value,
		       TT_MIN(kind ? 1 : 8, region.size - at));
	}
	return next_random(seed) % 50 ? elf->size : next_random(seed) % elf->size;
}

/* Returns whether there was a warning. */
static bool name_code(const char *path, const struct tt_segment *code, struct tt_build_id id)
{
	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = tt_profile_new();
	require(profile, "no memory");
	struct tt_module module = {TT_MODULE_FILE, tt_profile_string(profile, path), id};
	require(tt_vector_push(&profile->modules, module), "no memory");
	for (uint64_t at = 0; at < code->file_size; at += ADDRESS_STEP)
		tt_profile_frame(profile, 1, code->offset + at);
	require(!tt_name_frames(profile, NULL), "naming failed");
	tt_vector_each(frame, &profile->frames)
		require(frame->location_count, "a frame has no location");
	tt_vector_each(function, &profile->functions)
		require(function->name, "a function has no name");
	return profile->warnings.count;
}

int main(int argc, char **argv)
{
	TT_CLEANUP(tt_elf_closep) struct tt_elf *binary = NULL;
	TT_CLEANUP(tt_elf_closep) struct tt_elf *victim = NULL;
	require(argc == 4 && !tt_elf_open(argv[1], &binary) && !tt_elf_open(argv[2], &victim),
		"usage: mutate BINARY VICTIM ROUNDS");
	const struct tt_segment *code = NULL;
	tt_vector_each(segment, &binary->segments)
		if (segment->type == PT_LOAD && segment->flags & PF_X)
			code = segment;
	/* A new file, so that the mapping of the old one keeps the sound bytes. */
	TT_AUTO_CLOSE int fd = unlink(argv[2]) ? -1 : open(argv[2], O_WRONLY | O_CREAT, 0600);
	TT_AUTO_FREE uint8_t *bytes = malloc(victim->size);
	require(code && fd >= 0 && bytes, "cannot set up");
	uint64_t seed = 1, warned = 0;
	for (unsigned long round = strtoul(argv[3], NULL, 10); round; round--) {
		ssize_t size = (ssize_t)damage(victim, bytes, &seed);
		require(pwrite(fd, bytes, (size_t)size, 0) == size && !ftruncate(fd, size),
			"cannot write");
		warned += name_code(argv[1], code, binary->build_id);
	}
	printf("%lu\n", (unsigned long)warned);
	return 0;
}
