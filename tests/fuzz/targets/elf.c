/* An ELF image: its symbols, DWARF and call frame information, and its code as the walk reads it.
 */
#include <elf.h>
#include <limits.h>
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <sys/mman.h>

#include "fuzz/harness.h"
#include "symbol/naming.h"
#include "unwind/cfi.h"
#include "unwind/machine.h"

enum {
	MODULE = 1,
	MOST_SEGMENTS = 4,
	ADDRESSES = 48, /* In each. */
};

static void check_place(const struct tt_place *place)
{
	bool is_expression =
		place->kind == TT_PLACE_AT_EXPRESSION || place->kind == TT_PLACE_IS_EXPRESSION;
	if (is_expression && place->expression_length) {
		volatile uint64_t hash = tt_hash_bytes(place->expression, place->expression_length);
		(void)hash;
	}
}

static void check_row(const struct tt_unwind_row *row)
{
	REQUIRE(row->return_column < TT_REGISTER_COUNT);
	check_place(&row->cfa);
	for (size_t i = 0; i < TT_REGISTER_COUNT; i++)
		check_place(&row->registers[i]);
}

static void read_code(const struct tt_elf *elf, uint64_t entry, uint64_t address)
{
	const struct tt_machine *machine = tt_machine_find(elf->machine);
	struct tt_span code = tt_elf_loaded(elf, address);
	if (!machine || !tt_cursor_left(&code.bytes))
		return;
	struct tt_unwind_row row;
	uint64_t target;
	if (machine->row_from_code && machine->row_from_code(&code, address, &row) == TT_CODE_ROW)
		check_row(&row);
	if (machine->is_frameless)
		machine->is_frameless(&code, entry, address);
	if (machine->frame_size)
		machine->frame_size(tt_elf_from(elf, entry));
	machine->call_before(&code, address, &target);
	machine->is_stub(&code, address);
	machine->jump_target(&code, address);
}

static void unwind_at(const struct tt_elf *elf, struct tt_cfi *cfi, uint64_t address)
{
	struct tt_unwind_row row;
	if (tt_cfi_row(cfi, address, &row)) {
		check_row(&row);
		fuzz_accept();
	}
	uint64_t start, end;
	bool covered = tt_cfi_extent(cfi, address, &start, &end);
	read_code(elf, covered ? start : address, address);
}

static void visit_code(struct tt_elf *elf, struct tt_profile *profile)
{
	TT_CLEANUP(tt_cfi_closep) struct tt_cfi *cfi = tt_cfi_open(elf);
	REQUIRE(cfi);
	size_t segments = 0;
	tt_vector_each(segment, &elf->segments) {
		if (segment->type != PT_LOAD || !(segment->flags & PF_X) ||
		    segments++ >= MOST_SEGMENTS)
			continue;
		for (uint64_t i = 0; i < ADDRESSES; i++) {
			uint64_t offset = segment->file_size * i / ADDRESSES;
			unwind_at(elf, cfi, segment->address + offset);
			REQUIRE(tt_profile_frame(profile, MODULE, segment->offset + offset) !=
				TT_NONE);
		}
	}
}

static void use_image(struct tt_elf *elf, const char *path)
{
	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = tt_profile_new();
	REQUIRE(profile);
	struct tt_module module = {TT_MODULE_FILE, tt_profile_string(profile, path)};
	REQUIRE(tt_vector_push(&profile->modules, module));
	visit_code(elf, profile);
	struct tt_elf *images[] = {[MODULE] = elf};
	REQUIRE(!tt_name_frames(profile, &(struct tt_naming){images, TT_COUNT(images)}));
	fuzz_check_names(profile);
}

/* The image is its own package of split DWARF, so that one input reaches both. */
static const char *write_with_package(struct tt_cursor input)
{
	const char *path = fuzz_file(input);
	char package[PATH_MAX + sizeof("/input.dwp")];
	snprintf(package, sizeof(package), "%s.dwp", path);
	REQUIRE(access(package, F_OK) == 0 || link(path, package) == 0);
	return path;
}

void fuzz_elf(struct tt_cursor input)
{
	size_t size = tt_cursor_left(&input), slack = -size % (size_t)getpagesize();
	uint8_t *image =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (image == MAP_FAILED)
		return;
	memcpy(image, input.at, size);
	ASAN_POISON_MEMORY_REGION(image + size, slack);
	const char *path = write_with_package(input);
	struct tt_elf *elf = NULL;
	if (fuzz_succeeds(tt_elf_adopt(path, image, size, &elf)))
		use_image(elf, path);
	tt_elf_close(elf);
	ASAN_UNPOISON_MEMORY_REGION(image + size, slack);
}
