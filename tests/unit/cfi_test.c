#include "unit.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "own_libc.h"
#include "row_text.h"
#include "unwind/cfi.h"
#include "unwind/cfi_program.h"

/* A CIE's fields after its augmentation: alignments 1 and -8, return column 16. */
#define FACTORS " 01 78 10 "
/* The CFA is r7+8, and the return address lies below it. */
#define ENTRY_RULES " 0c0708 9001 "
#define RANGE_1000_1100 " 0010000000000000 0001000000000000 "

struct table {
	uint8_t bytes[1024];
	size_t length;
};

static void add_hex(struct table *table, const char *hex)
{
	table->length += parse_hex(hex, table->bytes + table->length);
}

static void add_number(struct table *table, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		table->bytes[table->length++] = (uint8_t)(value >> 8 * i);
}

/* `size` is 4, or 8 for 64-bit DWARF. */
static void add_record(struct table *table, size_t size, uint64_t id, const char *head,
		       const char *instructions)
{
	struct table body = {0};
	add_hex(&body, head);
	add_hex(&body, instructions);
	if (size == 8)
		add_number(table, UINT32_MAX, 4);
	add_number(table, size + body.length, size);
	add_number(table, id, size);
	add_hex(table, head);
	add_hex(table, instructions);
}

static struct tt_elf *adopt_copy(const void *bytes, size_t size)
{
	void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_ptr_not_equal(data, MAP_FAILED);
	memcpy(data, bytes, size);
	struct tt_elf *elf = NULL;
	assert_ok(tt_elf_adopt("/nonexistent/image", data, size, &elf));
	return elf;
}

/* An image with one section, at address 0x8000. */
static struct tt_elf *image_with(const char *name, const struct table *table)
{
	if (TT_HOST_BIG_ENDIAN) {
		print_message("the tables here are written little-endian\n");
		skip();
	}
	struct image {
		Elf64_Ehdr header;
		Elf64_Shdr sections[3];
		char names[32];
		struct table table;
	} image = {
		.header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
			   .e_type = ET_DYN,
			   .e_machine = EM_X86_64,
			   .e_version = EV_CURRENT,
			   .e_shoff = offsetof(struct image, sections),
			   .e_ehsize = sizeof(Elf64_Ehdr),
			   .e_shentsize = sizeof(Elf64_Shdr),
			   .e_shnum = 3,
			   .e_shstrndx = 1},
		.sections = {{0},
			     {.sh_type = SHT_STRTAB,
			      .sh_offset = offsetof(struct image, names),
			      .sh_size = 32},
			     {.sh_name = 1,
			      .sh_type = SHT_PROGBITS,
			      .sh_addr = 0x8000,
			      .sh_offset = offsetof(struct image, table),
			      .sh_size = table->length}},
		.table = *table,
	};
	snprintf(image.names + 1, sizeof(image.names) - 1, "%s", name);
	return adopt_copy(&image, sizeof(image));
}

static const char *row_in(const char *section, const struct table *table, uint64_t address)
{
	TT_CLEANUP(tt_elf_closep) struct tt_elf *elf = image_with(section, table);
	TT_CLEANUP(tt_cfi_closep) struct tt_cfi *cfi = tt_cfi_open(elf);
	struct tt_unwind_row row;
	return tt_cfi_row(cfi, address, &row) ? row_text(&row, UINT64_MAX) : "none";
}

TEST(each_instruction_has_its_effect)
{
	static const struct {
		const char *instructions, *row_at_1010;
	} cases[] = {
		{"", "cfa=r7+8 r16=[cfa-8]"},
		{"50 0e10 41 0e18", "cfa=r7+16 r16=[cfa-8]"},
		{"0204 030400 0408000000 8602 0201 8303", "cfa=r7+8 r6=[cfa-16] r16=[cfa-8]"},
		{"01 1010000000000000 0e10 01 1110000000000000 0e18", "cfa=r7+16 r16=[cfa-8]"},
		{"12067e", "cfa=r6+16 r16=[cfa-8]"},
		{"137d 0d03", "cfa=r3+24 r16=[cfa-8]"},
		{"050102 11027f 2f0302", "cfa=r7+8 r1=[cfa-16] r2=[cfa+8] r3=[cfa+16] r16=[cfa-8]"},
		{"140102 15027f 090305", "cfa=r7+8 r1=cfa-16 r2=cfa+8 r3=r5+0 r16=[cfa-8]"},
		{"0710 8302 0803", "cfa=r7+8 r16=lost"},
		{"0710 d0 8302 0603 00 2e10 2d", "cfa=r7+8 r16=[cfa-8]"},
		{"0e10 8302 0a 0e08 c3 0a 0e40 0b 0b", "cfa=r7+16 r3=[cfa-16] r16=[cfa-8]"},
		{"0f027610 1003027678 1604027300", "cfa=r6+16 r3=[r6-8] r4=r3+0 r16=[cfa-8]"},
		{"0f03767806 1003023030 16040130",
		 "cfa=3 bytes r3=[2 bytes] r4=1 bytes r16=[cfa-8]"},
		{"0e20 0f03767806 0d06", "cfa=r6+32 r16=[cfa-8]"},
		{"a102 054802 10480130 090348", "cfa=r7+8 r3=lost r16=[cfa-8]"},
		/* Offsets of 2^63 or so, whose sums would overflow, are held to 2^60. */
		{"0e ffffffffffffffff7f 83 808080808080808010",
		 "cfa=r7+1152921504606846976 r3=[cfa-1152921504606846976] r16=[cfa-8]"},
		{"0c4808", "none"},
		{"0f00", "none"},
		{"0b", "none"},
		{"0a0a0a0a 0a0a0a0a 0a0a0a0a 0a0a0a0a 0a", "none"},
		{"1f00", "none"},
		{"100305 30", "none"},
	};
	for (size_t i = 0; i < TT_COUNT(cases); i++) {
		struct table table = {0};
		add_record(&table, 4, UINT32_MAX, "01 00" FACTORS, ENTRY_RULES);
		add_record(&table, 4, 0, RANGE_1000_1100, cases[i].instructions);
		assert_string_equal(row_in(".debug_frame", &table, 0x1010), cases[i].row_at_1010);
	}
}

TEST(debug_frame_is_read_in_every_version)
{
	static const char *const heads[] = {"01 00" FACTORS, "03 00" FACTORS, "04 00 0800" FACTORS};
	for (size_t size = 4; size <= 8; size += 4) {
		for (size_t i = 0; i < TT_COUNT(heads); i++) {
			struct table table = {0};
			add_record(&table, size, UINT64_MAX, heads[i], ENTRY_RULES);
			add_record(&table, size, 0, RANGE_1000_1100, "0e10");
			assert_string_equal(row_in(".debug_frame", &table, 0x10ff),
					    "cfa=r7+16 r16=[cfa-8]");
			assert_string_equal(row_in(".debug_frame", &table, 0x1100), "none");
		}
	}
}

/* With a personality routine, an exception table, and addresses relative to themselves. */
static struct table signal_eh_frame(void)
{
	struct table table = {0};
	add_record(&table, 4, 0, "01 7a504c525300" FACTORS "07 9b11223344 1b 1b", ENTRY_RULES);
	size_t fde = table.length;
	add_record(&table, 4, fde + 4, "00000000 00010000 04 55667788", "44 0e10 0a 8302 44 0b");
	size_t end = table.length;
	table.length = fde + 8;
	add_number(&table, 0x1000 - (0x8000 + table.length), 4);
	table.length = end;
	return table;
}

TEST(eh_frame_without_a_header_is_indexed)
{
	struct table table = signal_eh_frame();
	assert_string_equal(row_in(".eh_frame", &table, 0x1004),
			    "signal cfa=r7+16 r3=[cfa-16] r16=[cfa-8]");
	assert_string_equal(row_in(".eh_frame", &table, 0xfff), "none");
}

static void assert_extent(struct tt_cfi *cfi, uint64_t address, bool covered, uint64_t start,
			  uint64_t end)
{
	uint64_t found_start, found_end;
	assert_int_equal(tt_cfi_extent(cfi, address, &found_start, &found_end), covered);
	assert_int_equal(found_start, start);
	assert_int_equal(found_end, end);
}

TEST(extents_skip_dropped_and_empty_entries)
{
	struct table table = {0};
	add_record(&table, 4, UINT32_MAX, "01 00" FACTORS, ENTRY_RULES);
	add_record(&table, 4, 0, "0030000000000000 1000000000000000", "");
	add_record(&table, 4, 0, "0000000000000000 0090000000000000", "");
	add_record(&table, 4, 0, "ffffffffffffffff 1000000000000000", "");
	add_record(&table, 4, 0, RANGE_1000_1100, "");
	add_record(&table, 4, 0, "0010000000000000 0000000000000000", "");
	TT_CLEANUP(tt_elf_closep) struct tt_elf *elf = image_with(".debug_frame", &table);
	TT_CLEANUP(tt_cfi_closep) struct tt_cfi *cfi = tt_cfi_open(elf);
	assert_extent(cfi, 0x10, false, 0, 0x1000);
	assert_extent(cfi, 0x1000, true, 0x1000, 0x1100);
	assert_extent(cfi, 0x1100, false, 0x1100, 0x3000);
	assert_extent(cfi, 0x300f, true, 0x3000, 0x3010);
	assert_extent(cfi, 0x4000, false, 0x3010, UINT64_MAX);
}

static void assert_same_cfa(Dwarf_Frame *frame, const struct tt_place *cfa)
{
	Dwarf_Op *ops;
	size_t count;
	assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
	assert_int_equal(cfa->kind, count == 1 ? TT_PLACE_IS_REGISTER : TT_PLACE_IS_EXPRESSION);
	if (count == 1 && ops[0].atom == DW_OP_bregx) {
		assert_int_equal(cfa->reg, ops[0].number);
		assert_int_equal(cfa->offset, ops[0].number2);
	}
}

static void assert_same_place(Dwarf_Frame *frame, int column, const struct tt_place *place)
{
	Dwarf_Op storage[3], *ops;
	size_t count;
	assert_int_equal(dwarf_frame_register(frame, column, storage, &ops, &count), 0);
	/* libdw has its own defaults for registers that no rule names. */
	if (place->kind == TT_PLACE_SAME || place->kind == TT_PLACE_UNDEFINED) {
		assert_true(!count || ops[count - 1].atom == DW_OP_stack_value);
		return;
	}
	assert_true(count > 0);
	if (place->kind == TT_PLACE_AT_OFFSET) {
		assert_int_equal(ops[0].atom, DW_OP_call_frame_cfa);
		assert_int_equal(place->offset, count > 1 ? ops[1].number : 0);
	} else if (place->kind == TT_PLACE_AT_REGISTER) {
		assert_int_equal(ops[count - 1].atom, DW_OP_breg0 + place->reg);
		assert_int_equal(ops[count - 1].number, place->offset);
	}
}

TEST(rows_agree_with_libdw_without_section_headers)
{
	TT_CLEANUP(tt_elf_closep) struct tt_elf *libc = open_own_libc();
	TT_AUTO_FREE ElfW(Ehdr) *copy = malloc(libc->size);
	memcpy(copy, libc->data, libc->size);
	copy->e_shoff = copy->e_shnum = copy->e_shstrndx = 0;
	TT_CLEANUP(tt_elf_closep) struct tt_elf *bare = adopt_copy(copy, libc->size);
	TT_CLEANUP(tt_cfi_closep) struct tt_cfi *cfi = tt_cfi_open(bare);

	elf_version(EV_CURRENT);
	TT_AUTO_CLOSE int fd = open(libc->path, O_RDONLY | O_CLOEXEC);
	Elf *theirs = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *reference = dwarf_getcfi_elf(theirs);
	assert_non_null(reference);
	struct tt_span text = tt_elf_section(libc, ".text");
	size_t compared = 0;
	for (size_t at = 0; at < tt_cursor_left(&text.bytes); at += 13) {
		TT_AUTO_FREE Dwarf_Frame *frame = NULL;
		struct tt_unwind_row row;
		if (dwarf_cfi_addrframe(reference, text.address + at, &frame))
			continue;
		assert_true(tt_cfi_row(cfi, text.address + at, &row));
		bool is_signal;
		assert_int_equal(row.return_column,
				 dwarf_frame_info(frame, NULL, NULL, &is_signal));
		assert_int_equal(row.signal_frame, is_signal);
		assert_same_cfa(frame, &row.cfa);
		for (int column = 0; column < TT_REGISTER_COUNT; column++)
			assert_same_place(frame, column, &row.registers[column]);
		compared++;
	}
	assert_true(compared > 10000);
	dwarf_cfi_end(reference);
	elf_end(theirs);
}

static void assert_sound_place(const struct tt_place *place, const uint8_t *start, size_t size)
{
	assert_true(place->reg < TT_REGISTER_COUNT);
	if (place->kind == TT_PLACE_AT_EXPRESSION || place->kind == TT_PLACE_IS_EXPRESSION)
		assert_true(place->expression >= start &&
			    place->expression + place->expression_length <= start + size);
}

static void assert_sound(const struct tt_unwind_row *row, const uint8_t *start, size_t size)
{
	assert_true(row->cfa.kind == TT_PLACE_IS_REGISTER ||
		    row->cfa.kind == TT_PLACE_IS_EXPRESSION);
	assert_true(row->return_column < TT_REGISTER_COUNT);
	assert_sound_place(&row->cfa, start, size);
	for (size_t column = 0; column < TT_REGISTER_COUNT; column++)
		assert_sound_place(&row->registers[column], start, size);
}

/* On the heap and cut to length, so that the sanitizer sees any read beyond the section. */
TEST(damaged_entries_give_sound_rows_or_none)
{
	struct table table = signal_eh_frame();
	uint64_t seed = 1;
	size_t rows = 0;
	for (unsigned round = 0; round < 50000; round++) {
		size_t size = round % 8 ? table.length : 1 + next_random(&seed) % table.length;
		TT_AUTO_FREE uint8_t *bytes = malloc(size);
		memcpy(bytes, table.bytes, size);
		for (unsigned i = 0; i <= round % 3; i++)
			bytes[next_random(&seed) % size] =
				(uint8_t)(next_random(&seed) % (round % 2 ? 0x100 : 0x18));
		struct tt_frame_section section = {{tt_cursor_over(bytes, size), 0x8000}, 8};
		section.span.bytes.swap = TT_HOST_BIG_ENDIAN;
		uint64_t offset = 0;
		do {
			struct tt_fde fde;
			struct tt_unwind_row row;
			if (tt_fde_read(&section, offset, &fde) &&
			    tt_cfi_run(&section.span, &fde, fde.end - 1, &row)) {
				assert_sound(&row, bytes, size);
				rows++;
			}
		} while (tt_frame_section_skip(&section, &offset));
	}
	assert_true(rows > 1000);
}

static void damage(struct tt_elf *elf, const char *name, size_t reach, uint64_t *seed)
{
	struct tt_span span = tt_elf_section(elf, name);
	reach = TT_MIN(reach, tt_cursor_left(&span.bytes));
	for (size_t i = 0; i <= reach / 200; i++)
		((uint8_t *)span.bytes.at)[next_random(seed) % reach] = (uint8_t)next_random(seed);
}

TEST(a_damaged_libc_gives_sound_rows_or_none)
{
	TT_CLEANUP(tt_elf_closep) struct tt_elf *libc = open_own_libc();
	struct tt_span text = tt_elf_section(libc, ".text");
	uint64_t seed = 1;
	size_t rows = 0;
	for (unsigned round = 0; round < 60; round++) {
		TT_CLEANUP(tt_elf_closep) struct tt_elf *elf = adopt_copy(libc->data, libc->size);
		damage(elf, ".eh_frame_hdr", round % 2 ? 12 : SIZE_MAX, &seed);
		damage(elf, ".eh_frame", SIZE_MAX, &seed);
		TT_CLEANUP(tt_cfi_closep) struct tt_cfi *cfi = tt_cfi_open(elf);
		for (unsigned i = 0; i < 1000; i++) {
			uint64_t address =
				text.address + next_random(&seed) % tt_cursor_left(&text.bytes);
			uint64_t start, end;
			tt_cfi_extent(cfi, address, &start, &end);
			assert_in_range(address, start, end - 1);
			struct tt_unwind_row row;
			if (!tt_cfi_row(cfi, address, &row))
				continue;
			assert_true(row.return_column < TT_REGISTER_COUNT);
			rows++;
		}
	}
	assert_true(rows > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_instruction_has_its_effect),
		cmocka_unit_test(debug_frame_is_read_in_every_version),
		cmocka_unit_test(eh_frame_without_a_header_is_indexed),
		cmocka_unit_test(extents_skip_dropped_and_empty_entries),
		cmocka_unit_test(rows_agree_with_libdw_without_section_headers),
		cmocka_unit_test(damaged_entries_give_sound_rows_or_none),
		cmocka_unit_test(a_damaged_libc_gives_sound_rows_or_none),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
