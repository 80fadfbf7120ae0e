/* The debug sections of one ELF file, unpacked only when and as far as they are read. */
#pragma once

#include "object/elf.h"
#include "symbol/hits.h"

enum tt_dwarf_section {
	TT_DEBUG_INFO,
	TT_DEBUG_ABBREV,
	TT_DEBUG_STR,
	TT_DEBUG_STR_OFFSETS,
	TT_DEBUG_ADDR,
	TT_DEBUG_ARANGES,
	TT_DEBUG_RANGES,
	TT_DEBUG_RNGLISTS,
	TT_DEBUG_LINE,
	TT_DEBUG_LINE_STR,
	TT_DEBUG_SECTION_COUNT
};

struct tt_dwarf {
	struct tt_module_names *names;
	struct tt_elf *elf;
	struct tt_section *sections[TT_DEBUG_SECTION_COUNT];
	struct tt_cursor ready[TT_DEBUG_SECTION_COUNT];
	/* Linkers leave entries for code that they dropped, at addresses below this. */
	uint64_t code_start;

	/* The units that have been opened, and their index by offset. */
	TT_VECTOR(struct tt_unit *) units;
	struct tt_map unit_index;
	/* Where each unit ends, as far as the section has been stepped through. */
	TT_VECTOR(uint64_t) unit_ends;

	struct tt_dwarf *shared; /* dwz's file. */
	bool sought_shared;
	struct tt_dwarf *package; /* The .dwp file. */
	bool sought_package;
	struct tt_dwarf *next; /* The other files opened for this one, which close with it. */
};

#define TT_WHOLE_SECTION UINT32_MAX

void tt_dwarf_init(struct tt_dwarf *dwarf, struct tt_module_names *names, struct tt_elf *elf,
		   const char *section_suffix);
/* Takes over `elf`. NULL if that is NULL, or when memory runs out. */
struct tt_dwarf *tt_dwarf_attach(struct tt_dwarf *owner, struct tt_elf *elf,
				 const char *section_suffix);
void tt_dwarf_free(struct tt_dwarf *dwarf);
/* NULL, and a trouble for the module, if it cannot be found. */
struct tt_dwarf *tt_dwarf_shared(struct tt_dwarf *dwarf);

/* A section from `offset` on. It has at least `wanted` bytes unless the section ends first. */
struct tt_cursor tt_dwarf_at(struct tt_dwarf *dwarf, enum tt_dwarf_section section, uint64_t offset,
			     uint64_t wanted);
/* The body of the record at `offset`, which starts with its length as most of DWARF's do. */
struct tt_cursor tt_dwarf_record(struct tt_dwarf *dwarf, enum tt_dwarf_section section,
				 uint64_t offset, uint8_t *offset_size);

/* The size of that length field. */
static inline uint64_t tt_length_size(uint8_t offset_size)
{
	return offset_size == 8 ? 12 : 4;
}

static inline bool tt_dwarf_is_code(const struct tt_dwarf *dwarf, uint64_t start, uint64_t end)
{
	return start >= dwarf->code_start && start < end;
}

/* Notes damage if the cursor ran out. Returns whether it is sound. */
static inline bool tt_dwarf_check(struct tt_dwarf *dwarf, const struct tt_cursor *cursor)
{
	dwarf->elf->damaged |= cursor->failed;
	return !cursor->failed;
}
