#include "symbol/dwarf/ranges.h"

#include <dwarf.h>

static uint64_t indexed_address(const struct tt_unit *unit, uint64_t index)
{
	const struct tt_unit *skeleton = unit->skeleton;
	return tt_dwarf_table_entry(skeleton->dwarf, TT_DEBUG_ADDR,
				    tt_die_number(&skeleton->root, TT_AT_ADDR_BASE), index,
				    unit->encoding.address_size);
}

/* An attribute that is a plain number, as DW_AT_high_pc may be, counts from `base`. */
static uint64_t address_of(const struct tt_unit *unit, const struct tt_die *die,
			   enum tt_attribute attribute, uint64_t base)
{
	uint64_t number = tt_die_number(die, attribute);
	switch (tt_die_has(die, attribute) ? die->values[attribute].form : 0) {
	case DW_FORM_addr:
		return number;
	case DW_FORM_addrx:
	case DW_FORM_addrx1:
	case DW_FORM_addrx2:
	case DW_FORM_addrx3:
	case DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		return indexed_address(unit, number);
	default:
		return base + number;
	}
}

static struct tt_cursor find_list(const struct tt_unit *unit, const struct tt_value *value)
{
	uint64_t offset = value->number;
	if (unit->encoding.version < 5) {
		if (unit->skeleton != unit)
			offset += tt_die_number(&unit->skeleton->root, TT_AT_GNU_RANGES_BASE);
		return tt_dwarf_at(unit->skeleton->dwarf, TT_DEBUG_RANGES, offset,
				   TT_WHOLE_SECTION);
	}
	if (value->form == DW_FORM_rnglistx)
		offset = unit->rnglists_base + tt_dwarf_table_entry(unit->dwarf, TT_DEBUG_RNGLISTS,
								    unit->rnglists_base, offset,
								    unit->encoding.offset_size);
	return tt_dwarf_at(unit->dwarf, TT_DEBUG_RNGLISTS, offset, TT_WHOLE_SECTION);
}

struct tt_ranges tt_die_ranges(const struct tt_unit *unit, const struct tt_die *die)
{
	struct tt_ranges ranges = {.unit = unit};
	if (tt_die_has(die, TT_AT_RANGES)) {
		ranges.list = find_list(unit, &die->values[TT_AT_RANGES]);
		ranges.base = address_of(unit->skeleton, &unit->skeleton->root, TT_AT_LOW_PC, 0);
	} else if (tt_die_has(die, TT_AT_LOW_PC)) {
		ranges.start = address_of(unit, die, TT_AT_LOW_PC, 0);
		ranges.end = address_of(unit, die, TT_AT_HIGH_PC, ranges.start);
		ranges.single = true;
	}
	return ranges;
}

/* Offsets from the base of dropped code could otherwise land on code that was kept. */
static void set_base(struct tt_ranges *ranges, uint64_t base)
{
	ranges->base = tt_dwarf_is_code(ranges->unit->dwarf, base, base + 2) ? base : UINT64_MAX;
}

static void set_from_base(struct tt_ranges *ranges, uint64_t start, uint64_t end)
{
	if (ranges->base == UINT64_MAX)
		return;
	ranges->start = ranges->base + start;
	ranges->end = ranges->base + end;
}

/* Each of these two reads one item, which need not be a range. False at the list's end. */
static bool read_version4(struct tt_ranges *ranges)
{
	uint8_t size = ranges->unit->encoding.address_size;
	uint64_t start = tt_cursor_sized(&ranges->list, size);
	uint64_t end = tt_cursor_sized(&ranges->list, size);
	bool selects_base = start == (size == 8 ? UINT64_MAX : UINT32_MAX);
	if (selects_base && !end)
		ranges->base = 0; /* Back to plain addresses. */
	else if (selects_base)
		set_base(ranges, end);
	else
		set_from_base(ranges, start, end);
	return start || end;
}

static bool read_version5(struct tt_ranges *ranges)
{
	struct tt_cursor *list = &ranges->list;
	const struct tt_unit *unit = ranges->unit;
	uint8_t size = unit->encoding.address_size;
	switch (tt_cursor_u8(list)) {
	case DW_RLE_base_addressx:
		set_base(ranges, indexed_address(unit, tt_cursor_uleb(list)));
		return true;
	case DW_RLE_base_address:
		set_base(ranges, tt_cursor_sized(list, size));
		return true;
	case DW_RLE_startx_endx:
		ranges->start = indexed_address(unit, tt_cursor_uleb(list));
		ranges->end = indexed_address(unit, tt_cursor_uleb(list));
		return true;
	case DW_RLE_startx_length:
		ranges->start = indexed_address(unit, tt_cursor_uleb(list));
		ranges->end = ranges->start + tt_cursor_uleb(list);
		return true;
	case DW_RLE_offset_pair: {
		uint64_t start = tt_cursor_uleb(list);
		set_from_base(ranges, start, tt_cursor_uleb(list));
		return true;
	}
	case DW_RLE_start_end:
		ranges->start = tt_cursor_sized(list, size);
		ranges->end = tt_cursor_sized(list, size);
		return true;
	case DW_RLE_start_length:
		ranges->start = tt_cursor_sized(list, size);
		ranges->end = ranges->start + tt_cursor_uleb(list);
		return true;
	default:
		return false;
	}
}

bool tt_ranges_next(struct tt_ranges *ranges)
{
	struct tt_dwarf *dwarf = ranges->unit->dwarf;
	if (ranges->single) {
		ranges->single = false;
		return tt_dwarf_is_code(dwarf, ranges->start, ranges->end);
	}
	while (tt_cursor_left(&ranges->list)) {
		ranges->start = ranges->end = 0;
		bool more = ranges->unit->encoding.version < 5 ? read_version4(ranges)
							       : read_version5(ranges);
		if (!tt_dwarf_check(dwarf, &ranges->list) || !more)
			return false;
		if (tt_dwarf_is_code(dwarf, ranges->start, ranges->end))
			return true;
	}
	return false;
}
