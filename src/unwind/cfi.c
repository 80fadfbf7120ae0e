/* Finds the entry for an address. */
#include "unwind/cfi.h"

#include <dwarf.h>
#include <elf.h>

#include "object/debug_file.h"
#include "unwind/cfi_program.h"

struct index_entry {
	uint64_t start;
	uint64_t offset;
};

/* A section's FDEs in order of address: the linker's list in .eh_frame_hdr, or else our own. */
struct table {
	struct tt_frame_section section;
	bool opened;
	size_t count;
	struct tt_span header; /* Pairs of 32-bit offsets from header.address. */
	TT_VECTOR(struct index_entry) index;
};

struct tt_cfi {
	struct tt_elf *elf;
	struct tt_elf *debug_file;
	struct table eh_frame, debug_frame;
};

struct gap {
	uint64_t start, end;
};

enum {
	HEADER_PAIR_SIZE = 8,
	/* Empty entries may share their start with a real one. */
	MOST_EMPTY_ENTRIES = 8,
};

static inline uint64_t header_address(const struct table *table, size_t field)
{
	uint32_t offset;
	memcpy(&offset, table->header.bytes.at + field * sizeof(offset), sizeof(offset));
	if (TT_UNLIKELY(table->header.bytes.swap))
		offset = __builtin_bswap32(offset);
	return table->header.address + (uint64_t)(int32_t)offset;
}

static inline uint64_t entry_start(const struct table *table, size_t i)
{
	return table->index.items ? table->index.items[i].start : header_address(table, 2 * i);
}

static uint64_t entry_offset(const struct table *table, size_t i)
{
	return table->index.items ? table->index.items[i].offset
				  : header_address(table, 2 * i + 1) - table->section.span.address;
}

static int compare_entries(const void *left, const void *right)
{
	const struct index_entry *a = left, *b = right;
	return a->start != b->start ? TT_ORDER(a->start, b->start) : TT_ORDER(a->offset, b->offset);
}

/* Short of memory, the index lacks the later entries. */
static void build_index(struct table *table)
{
	uint64_t offset = 0;
	do {
		struct tt_fde fde;
		if (tt_fde_read(&table->section, offset, &fde) &&
		    !tt_vector_push(&table->index, (struct index_entry){fde.start, offset}))
			break;
	} while (tt_frame_section_skip(&table->section, &offset));
	tt_vector_sort(&table->index, compare_entries);
	table->count = table->index.count;
}

/* Finds .eh_frame through its header. True if the header also lists the entries. */
static bool read_header(const struct tt_elf *elf, struct table *table)
{
	struct tt_span header = tt_elf_segment(elf, PT_GNU_EH_FRAME);
	struct tt_cursor cursor = header.bytes;
	if (tt_cursor_u8(&cursor) != 1)
		return false;
	uint8_t section_encoding = tt_cursor_u8(&cursor);
	uint8_t count_encoding = tt_cursor_u8(&cursor);
	uint8_t pair_encoding = tt_cursor_u8(&cursor);
	uint64_t section = tt_encoded_pointer(&cursor, &header, section_encoding, elf->word_size);
	if (cursor.failed)
		return false;
	table->section.span = (struct tt_span){tt_elf_from(elf, section), section};

	uint64_t count = tt_encoded_pointer(&cursor, &header, count_encoding, elf->word_size);
	if (!count || count > tt_cursor_left(&cursor) / HEADER_PAIR_SIZE ||
	    pair_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    !tt_cursor_left(&table->section.span.bytes))
		return false;
	table->header = (struct tt_span){cursor, header.address};
	table->count = count;
	return true;
}

static void open_eh_frame(struct tt_cfi *cfi, struct table *table)
{
	if (read_header(cfi->elf, table))
		return;
	struct tt_span section = tt_elf_section(cfi->elf, ".eh_frame");
	if (tt_cursor_left(&section.bytes))
		table->section.span = section;
	build_index(table);
}

static void open_debug_frame(struct tt_cfi *cfi, struct table *table)
{
	struct tt_span section = tt_elf_section(cfi->elf, ".debug_frame");
	if (!tt_cursor_left(&section.bytes)) {
		TT_CLEANUP(tt_elf_closep) struct tt_elf *debug_file = tt_debug_file_open(cfi->elf);
		if (debug_file)
			section = tt_elf_section(debug_file, ".debug_frame");
		if (!tt_cursor_left(&section.bytes))
			return;
		cfi->debug_file = TT_TAKE(debug_file);
	}
	table->section.span = section;
	build_index(table);
}

/* How many entries start at or before `address`. The loop has no branch to mispredict. */
static size_t count_up_to(const struct table *table, uint64_t address)
{
	if (!table->count)
		return 0;
	size_t low = 0;
	for (size_t left = table->count; left > 1; left -= left / 2) {
		size_t middle = low + left / 2;
		low = entry_start(table, middle) <= address ? middle : low;
	}
	return low + (entry_start(table, low) <= address);
}

/* Where no entry covers the address, narrows `gap` to the space between its neighbours. */
static bool search(struct table *table, uint64_t address, struct tt_fde *fde, struct gap *gap)
{
	size_t next = count_up_to(table, address);
	for (size_t back = 1; back <= TT_MIN(next, MOST_EMPTY_ENTRIES); back++) {
		if (!tt_fde_read(&table->section, entry_offset(table, next - back), fde) ||
		    fde->start > address)
			continue;
		if (address < fde->end)
			return true;
		gap->start = TT_MAX(gap->start, fde->end);
		break;
	}
	if (next < table->count && entry_start(table, next) > address)
		gap->end = TT_MIN(gap->end, entry_start(table, next));
	return false;
}

/* The section that has an entry for the address, or NULL. */
static const struct tt_span *find(struct tt_cfi *cfi, uint64_t address, struct tt_fde *fde,
				  struct gap *gap)
{
	*gap = (struct gap){0, UINT64_MAX};
	struct table *tables[] = {&cfi->eh_frame, &cfi->debug_frame};
	for (size_t i = 0; i < TT_COUNT(tables); i++) {
		struct table *table = tables[i];
		if (!table->opened)
			(table->section.is_debug_frame ? open_debug_frame : open_eh_frame)(cfi,
											   table);
		table->opened = true;
		if (search(table, address, fde, gap))
			return &table->section.span;
	}
	return NULL;
}

struct tt_cfi *tt_cfi_open(struct tt_elf *elf)
{
	struct tt_cfi *cfi = calloc(1, sizeof(*cfi));
	if (!cfi)
		return NULL;
	cfi->elf = elf;
	cfi->eh_frame.section.word_size = elf->word_size;
	cfi->debug_frame.section.word_size = elf->word_size;
	cfi->debug_frame.section.is_debug_frame = true;
	return cfi;
}

void tt_cfi_close(struct tt_cfi *cfi)
{
	if (!cfi)
		return;
	tt_vector_free(&cfi->eh_frame.index);
	tt_vector_free(&cfi->debug_frame.index);
	tt_elf_close(cfi->debug_file);
	free(cfi);
}

/* On arm64, the PLT pushes x16 and x30 for glibc's lazy binder, whose table does not count them
 * in the frame. It shows in a return address that lies in the caller's frame. */
enum {
	ARM64_PLT_PUSH = 16
};

static bool omits_plt_push(const struct tt_unwind_row *row)
{
	const struct tt_place *link = &row->registers[row->return_column];
	return !row->signal_frame && row->cfa.kind == TT_PLACE_IS_REGISTER &&
	       link->kind == TT_PLACE_AT_OFFSET && link->offset == ARM64_PLT_PUSH - 8;
}

static void mend_lazy_binder(const struct tt_span *section, const struct tt_fde *fde,
			     uint64_t address, struct tt_unwind_row *row)
{
	/* The table starts to tell only after the landing pad. */
	struct tt_unwind_row next;
	if (address == fde->start && tt_cfi_run(section, fde, address + 4, &next) &&
	    omits_plt_push(&next) && next.cfa.offset == row->cfa.offset)
		*row = next;
	if (!omits_plt_push(row))
		return;
	row->cfa.offset += ARM64_PLT_PUSH;
	for (size_t reg = 0; reg < TT_REGISTER_COUNT; reg++)
		if (row->registers[reg].kind == TT_PLACE_AT_OFFSET)
			row->registers[reg].offset -= ARM64_PLT_PUSH;
}

bool tt_cfi_row(struct tt_cfi *cfi, uint64_t address, struct tt_unwind_row *row)
{
	struct tt_fde fde;
	struct gap gap;
	const struct tt_span *section = find(cfi, address, &fde, &gap);
	if (!section || !tt_cfi_run(section, &fde, address, row))
		return false;
	if (cfi->elf->machine == EM_AARCH64)
		mend_lazy_binder(section, &fde, address, row);
	return true;
}

bool tt_cfi_extent(struct tt_cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct tt_fde fde;
	struct gap gap;
	bool covered = find(cfi, address, &fde, &gap);
	*start = covered ? fde.start : gap.start;
	*end = covered ? fde.end : gap.end;
	return covered;
}
