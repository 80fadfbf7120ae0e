#include "symbol/dwarf/split.h"

#include <dwarf.h>
#include <elf.h>

#include "object/debug_file.h"

/* The row of a package's index that has this ID, counting from 1; 0 if none does. */
static uint32_t find_row(struct tt_cursor ids, struct tt_cursor rows, uint32_t slots, uint64_t id)
{
	uint64_t mask = slots - 1, step = (id >> 32 & mask) | 1, slot = id & mask;
	for (uint32_t tries = 0; tries < slots; tries++, slot = (slot + step) & mask) {
		struct tt_cursor id_at = ids, row_at = rows;
		tt_cursor_bytes(&id_at, slot * sizeof(uint64_t));
		tt_cursor_bytes(&row_at, slot * sizeof(uint32_t));
		uint32_t row = tt_cursor_u32(&row_at);
		if (!row || tt_cursor_u64(&id_at) == id)
			return row;
	}
	return 0;
}

static struct tt_unit *in_package(struct tt_dwarf *package, uint64_t id)
{
	struct tt_cursor index = tt_elf_section(package->elf, ".debug_cu_index").bytes;
	bool version5 = tt_cursor_u16(&index) == 5;
	tt_cursor_u16(&index);
	uint64_t column_count = tt_cursor_u32(&index);
	tt_cursor_u32(&index); /* The number of units. */
	uint32_t slots = tt_cursor_u32(&index);
	struct tt_cursor ids = tt_cursor_slice(&index, (uint64_t)slots * sizeof(uint64_t));
	struct tt_cursor rows = tt_cursor_slice(&index, (uint64_t)slots * sizeof(uint32_t));
	uint32_t row = find_row(ids, rows, slots, id);
	if (!row)
		return NULL;
	/* Row 0 says which section each column is for. */
	struct tt_cursor columns = index;
	tt_cursor_bytes(&index, row * column_count * sizeof(uint32_t));
	struct tt_contribution part = {0};
	uint64_t info = 0;
	for (uint64_t i = 0; i < column_count && !index.failed; i++) {
		uint32_t section = tt_cursor_u32(&columns), offset = tt_cursor_u32(&index);
		if (section == DW_SECT_INFO)
			info = offset;
		else if (section == DW_SECT_ABBREV)
			part.abbrev = offset;
		else if (section == DW_SECT_STR_OFFSETS)
			part.str_offsets = offset;
		else if (section == DW_SECT_RNGLISTS && version5)
			part.rnglists = offset;
	}
	struct tt_unit *unit = index.failed ? NULL : tt_unit_open(package, info, &part);
	return unit && unit->dwo_id == id ? unit : NULL;
}

static struct tt_unit *in_section(struct tt_dwarf *file, uint64_t id)
{
	for (uint64_t offset = 0, end; (end = tt_unit_end(file, offset)); offset = end) {
		struct tt_unit *unit = tt_unit_open(file, offset, NULL);
		if (unit && unit->dwo_id == id)
			return unit;
	}
	return NULL;
}

static struct tt_unit *in_object(struct tt_unit *skeleton, struct tt_elf *elf)
{
	struct tt_dwarf *file = tt_dwarf_attach(skeleton->dwarf, elf, ".dwo");
	if (!file)
		return NULL;
	/* Type units may have sections of the same name to themselves; they come first. */
	tt_vector_each(section, &elf->sections)
		if (strcmp(section->name, ".debug_info.dwo") == 0 && !(section->flags & SHF_GROUP))
			file->sections[TT_DEBUG_INFO] = section;
	return in_section(file, skeleton->dwo_id);
}

/* Where the compiler wrote it, or else beside the binary, which may have been moved. */
static struct tt_unit *in_objects(struct tt_unit *skeleton, const char *name, const char *binary)
{
	const char *directory = tt_die_string(skeleton, &skeleton->root, TT_AT_COMP_DIR);
	tt_author author = skeleton->dwarf->elf->author;
	int length = tt_directory_length(binary);
	struct tt_unit *unit =
		in_object(skeleton, name[0] == '/' || !directory
					    ? tt_debug_file_at(author, "%s", name)
					    : tt_debug_file_at(author, "%s/%s", directory, name));
	if (!unit)
		unit = in_object(skeleton,
				 tt_debug_file_at(author, "%.*s%s", length, binary, name));
	if (!unit && tt_directory_length(name))
		unit = in_object(skeleton, tt_debug_file_at(author, "%.*s%s", length, binary,
							    name + tt_directory_length(name)));
	return unit;
}

struct tt_unit *tt_split_unit(struct tt_unit *skeleton, const char *binary_path)
{
	struct tt_dwarf *dwarf = skeleton->dwarf;
	if (!dwarf->sought_package)
		dwarf->package = tt_dwarf_attach(
			dwarf, tt_debug_file_at(dwarf->elf->author, "%s.dwp", binary_path), ".dwo");
	dwarf->sought_package = true;
	const char *name = tt_die_string(skeleton, &skeleton->root, TT_AT_DWO_NAME);
	struct tt_unit *unit = dwarf->package ? in_package(dwarf->package, skeleton->dwo_id) : NULL;
	if (!unit && name)
		unit = in_objects(skeleton, name, binary_path);
	if (unit)
		unit->skeleton = skeleton;
	else
		tt_names_trouble(dwarf->names, "lacks some inlined calls",
				 tt_error_remedied(tt_errorf(TT_ERR_SYSTEM,
							     "%s is missing or of another build",
							     name ? name : "a .dwo file"),
						   "put it, or a .dwp file, beside the binary"));
	return unit;
}
