#include "symbol/dwarf/unit.h"

#include <dwarf.h>

/* Leaves `body` at the root entry. */
static bool read_header(struct tt_unit *unit, struct tt_cursor *body)
{
	struct tt_encoding *encoding = &unit->encoding;
	uint8_t type = DW_UT_compile;
	encoding->version = tt_cursor_u16(body);
	if (encoding->version >= 5) {
		type = tt_cursor_u8(body);
		encoding->address_size = tt_cursor_u8(body);
	}
	unit->abbreviations.next += tt_cursor_sized(body, encoding->offset_size);
	if (encoding->version < 5)
		encoding->address_size = tt_cursor_u8(body);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->dwo_id = tt_cursor_u64(body);
	if (type == DW_UT_type || type == DW_UT_split_type)
		tt_cursor_bytes(body, sizeof(uint64_t) + encoding->offset_size);
	return !body->failed && encoding->version >= 2 && encoding->version <= 5 &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

/* A split unit states no bases: its tables start behind the headers of its parts. */
static void find_bases(struct tt_unit *unit, const struct tt_contribution *part)
{
	uint64_t length_size = tt_length_size(unit->encoding.offset_size);
	bool headers = unit->encoding.version >= 5;
	unit->str_offsets_base = tt_die_has(&unit->root, TT_AT_STR_OFFSETS_BASE)
					 ? tt_die_number(&unit->root, TT_AT_STR_OFFSETS_BASE)
					 : part->str_offsets + (headers ? length_size + 4 : 0);
	unit->rnglists_base = tt_die_has(&unit->root, TT_AT_RNGLISTS_BASE)
				      ? tt_die_number(&unit->root, TT_AT_RNGLISTS_BASE)
				      : part->rnglists + length_size + 8;
}

static bool read_unit(struct tt_unit *unit, const struct tt_contribution *part)
{
	struct tt_cursor body = tt_dwarf_record(unit->dwarf, TT_DEBUG_INFO, unit->offset,
						&unit->encoding.offset_size);
	if (body.failed)
		return false;
	unit->bytes = body;
	unit->bytes.at -= tt_length_size(unit->encoding.offset_size);
	unit->abbreviations.next = part->abbrev;
	if (!read_header(unit, &body) || !tt_die_read(unit, &body, &unit->root))
		return false;
	unit->children = body;
	if (tt_die_has(&unit->root, TT_AT_DWO_ID))
		unit->dwo_id = tt_die_number(&unit->root, TT_AT_DWO_ID);
	find_bases(unit, part);
	unit->skeleton = unit;
	return true;
}

struct tt_unit *tt_unit_open(struct tt_dwarf *dwarf, uint64_t offset,
			     const struct tt_contribution *part)
{
	uint32_t index = tt_map_get(&dwarf->unit_index, offset);
	if (index == TT_NONE) {
		index = (uint32_t)dwarf->units.count;
		struct tt_unit *fresh = tt_names_alloc(dwarf->names, sizeof(*fresh));
		if (!fresh || !tt_names_check(dwarf->names, tt_vector_push(&dwarf->units, fresh) &&
								    tt_map_put(&dwarf->unit_index,
									       offset, index)))
			return NULL;
		fresh->dwarf = dwarf;
		fresh->offset = offset;
		if (!read_unit(fresh, part ? part : &(struct tt_contribution){0}))
			dwarf->elf->damaged = true;
	}
	struct tt_unit *unit = dwarf->units.items[index];
	return unit->skeleton ? unit : NULL;
}

void tt_unit_free(struct tt_unit *unit)
{
	tt_vector_free(&unit->abbreviations.list);
	tt_vector_free(&unit->abbreviations.fields);
	tt_map_free(&unit->abbreviations.index);
	tt_vector_free(&unit->routines);
	tt_map_free(&unit->routine_index);
	tt_vector_free(&unit->scopes);
}

uint64_t tt_unit_end(struct tt_dwarf *dwarf, uint64_t offset)
{
	uint8_t offset_size;
	struct tt_cursor body = tt_dwarf_record(dwarf, TT_DEBUG_INFO, offset, &offset_size);
	if (!body.failed)
		return offset + tt_length_size(offset_size) + tt_cursor_left(&body);
	dwarf->elf->damaged |= offset != tt_cursor_left(&dwarf->ready[TT_DEBUG_INFO]);
	return 0;
}

static struct tt_reference in_section(struct tt_dwarf *dwarf, uint64_t offset)
{
	if (!dwarf)
		return (struct tt_reference){0};
	__auto_type ends = &dwarf->unit_ends;
	for (uint64_t end = ends->count ? ends->items[ends->count - 1] : 0; end <= offset;) {
		end = tt_unit_end(dwarf, end);
		if (!end || !tt_names_check(dwarf->names, tt_vector_push(ends, end)))
			return (struct tt_reference){0};
	}
	size_t low = 0;
	for (size_t high = ends->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (ends->items[middle] <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	uint64_t start = low ? ends->items[low - 1] : 0;
	return (struct tt_reference){tt_unit_open(dwarf, start, NULL), offset - start};
}

struct tt_reference tt_die_reference(struct tt_unit *unit, const struct tt_die *die,
				     enum tt_attribute attribute)
{
	uint64_t offset = tt_die_number(die, attribute);
	switch (tt_die_has(die, attribute) ? die->values[attribute].form : 0) {
	case DW_FORM_ref1:
	case DW_FORM_ref2:
	case DW_FORM_ref4:
	case DW_FORM_ref8:
	case DW_FORM_ref_udata:
		return (struct tt_reference){unit, offset};
	case DW_FORM_ref_addr:
		return in_section(unit->dwarf, offset);
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		return in_section(tt_dwarf_shared(unit->dwarf), offset);
	default:
		return (struct tt_reference){0};
	}
}

bool tt_die_at(struct tt_reference reference, struct tt_die *die)
{
	struct tt_cursor cursor = reference.unit->bytes;
	tt_cursor_bytes(&cursor, reference.offset);
	return tt_die_read(reference.unit, &cursor, die);
}

uint64_t tt_dwarf_table_entry(struct tt_dwarf *dwarf, enum tt_dwarf_section section, uint64_t base,
			      uint64_t index, uint8_t size)
{
	struct tt_cursor entry = tt_dwarf_at(dwarf, section, base + index * size, TT_WHOLE_SECTION);
	uint64_t value = tt_cursor_sized(&entry, size);
	return tt_dwarf_check(dwarf, &entry) ? value : UINT64_MAX;
}

static const char *string_at(struct tt_dwarf *dwarf, enum tt_dwarf_section section, uint64_t offset)
{
	if (!dwarf)
		return NULL;
	struct tt_cursor bytes = tt_dwarf_at(dwarf, section, offset, TT_WHOLE_SECTION);
	const char *text = tt_cursor_string(&bytes);
	return tt_dwarf_check(dwarf, &bytes) && *text ? text : NULL;
}

const char *tt_unit_string(const struct tt_unit *unit, const struct tt_value *value)
{
	struct tt_dwarf *dwarf = unit->dwarf;
	switch (value->form) {
	case DW_FORM_string:
		return *value->text ? value->text : NULL;
	case DW_FORM_strp:
		return string_at(dwarf, TT_DEBUG_STR, value->number);
	case DW_FORM_line_strp:
		return string_at(dwarf, TT_DEBUG_LINE_STR, value->number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return string_at(tt_dwarf_shared(dwarf), TT_DEBUG_STR, value->number);
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return string_at(dwarf, TT_DEBUG_STR,
				 tt_dwarf_table_entry(dwarf, TT_DEBUG_STR_OFFSETS,
						      unit->str_offsets_base, value->number,
						      unit->encoding.offset_size));
	default:
		return NULL;
	}
}

const char *tt_die_string(const struct tt_unit *unit, const struct tt_die *die,
			  enum tt_attribute attribute)
{
	return tt_die_has(die, attribute) ? tt_unit_string(unit, &die->values[attribute]) : NULL;
}
