#include "symbol/dwarf/file.h"

#include <stdio.h>

#include "object/debug_file.h"
#include "symbol/dwarf/unit.h"

void tt_dwarf_init(struct tt_dwarf *dwarf, struct tt_module_names *names, struct tt_elf *elf,
		   const char *section_suffix)
{
	static const char *const stems[TT_DEBUG_SECTION_COUNT] = {
		[TT_DEBUG_INFO] = "info",     [TT_DEBUG_ABBREV] = "abbrev",
		[TT_DEBUG_STR] = "str",	      [TT_DEBUG_STR_OFFSETS] = "str_offsets",
		[TT_DEBUG_ADDR] = "addr",     [TT_DEBUG_ARANGES] = "aranges",
		[TT_DEBUG_RANGES] = "ranges", [TT_DEBUG_RNGLISTS] = "rnglists",
		[TT_DEBUG_LINE] = "line",     [TT_DEBUG_LINE_STR] = "line_str",
	};
	*dwarf = (struct tt_dwarf){names, elf};
	for (size_t i = 0; i < TT_DEBUG_SECTION_COUNT; i++) {
		char name[32];
		(void)snprintf(name, sizeof(name), ".debug_%s%s", stems[i], section_suffix);
		dwarf->sections[i] = tt_elf_find_section(elf, name);
	}
}

struct tt_dwarf *tt_dwarf_attach(struct tt_dwarf *owner, struct tt_elf *elf,
				 const char *section_suffix)
{
	struct tt_dwarf *dwarf = elf ? tt_names_alloc(owner->names, sizeof(*dwarf)) : NULL;
	if (!dwarf) {
		tt_elf_close(elf);
		return NULL;
	}
	tt_dwarf_init(dwarf, owner->names, elf, section_suffix);
	dwarf->code_start = owner->code_start;
	dwarf->next = owner->next;
	owner->next = dwarf;
	return dwarf;
}

void tt_dwarf_free(struct tt_dwarf *dwarf)
{
	for (struct tt_dwarf *file = dwarf; file; file = file->next) {
		tt_vector_each(unit, &file->units)
			tt_unit_free(*unit);
		tt_vector_free(&file->units);
		tt_map_free(&file->unit_index);
		tt_vector_free(&file->unit_ends);
		if (file != dwarf) {
			tt_names_note_damage(file->names, file->elf);
			tt_elf_close(file->elf);
		}
	}
}

struct tt_dwarf *tt_dwarf_shared(struct tt_dwarf *dwarf)
{
	if (dwarf->sought_shared)
		return dwarf->shared;
	dwarf->sought_shared = true;
	dwarf->shared = tt_dwarf_attach(
		dwarf, tt_debug_file_open_shared(dwarf->elf, dwarf->names->servers), "");
	if (!dwarf->shared)
		tt_names_trouble(
			dwarf->names, "lacks some inlined calls",
			tt_error_remedied(
				tt_errorf(
					TT_ERR_SYSTEM,
					"the dwz file that %s refers to is missing or of another build",
					dwarf->elf->path),
				"install it, or add its directory to TICKTALLY_DEBUG_DIRS"));
	return dwarf->shared;
}

struct tt_cursor tt_dwarf_at(struct tt_dwarf *dwarf, enum tt_dwarf_section section, uint64_t offset,
			     uint64_t wanted)
{
	struct tt_cursor *ready = &dwarf->ready[section];
	uint64_t end;
	if (__builtin_add_overflow(offset, wanted, &end))
		end = UINT64_MAX;
	if (end > tt_cursor_left(ready))
		*ready = tt_elf_contents(dwarf->elf, dwarf->sections[section], end);
	struct tt_cursor bytes = *ready;
	tt_cursor_bytes(&bytes, offset);
	return bytes;
}

struct tt_cursor tt_dwarf_record(struct tt_dwarf *dwarf, enum tt_dwarf_section section,
				 uint64_t offset, uint8_t *offset_size)
{
	struct tt_cursor head = tt_dwarf_at(dwarf, section, offset, tt_length_size(8));
	uint64_t length = tt_cursor_u32(&head);
	*offset_size = length == UINT32_MAX ? 8 : 4;
	if (*offset_size == 8)
		length = tt_cursor_u64(&head);
	if (head.failed)
		return head;
	struct tt_cursor body =
		tt_dwarf_at(dwarf, section, offset + tt_length_size(*offset_size), length);
	return tt_cursor_slice(&body, length);
}
