#include "symbol/dwarf/sweep.h"

#include <elf.h>

#include "symbol/dwarf/calls.h"
#include "symbol/dwarf/lines.h"
#include "symbol/dwarf/ranges.h"
#include "symbol/dwarf/split.h"

struct search {
	struct tt_dwarf *dwarf;
	size_t missing;	      /* Hits that have no unit yet. */
	struct tt_map listed; /* The units that .debug_aranges describes. */
};

static uint64_t first_code_address(const struct tt_elf *elf)
{
	uint64_t first = UINT64_MAX;
	tt_vector_each(section, &elf->sections)
		if (section->flags & SHF_EXECINSTR)
			first = TT_MIN(first, section->address);
	return first && first != UINT64_MAX ? first : 1;
}

/* Where units overlap, the linker folded equal code, and it keeps the first copy. */
static void assign(struct search *search, uint64_t unit, uint64_t start, uint64_t end)
{
	tt_hits_each_in(hit, search->dwarf->names->hits, start, end)
		if (!hit->unit) {
			hit->unit = unit + 1;
			search->missing--;
		}
}

static void read_arange_set(struct search *search, struct tt_cursor set, uint8_t offset_size)
{
	const uint8_t *start = set.at - tt_length_size(offset_size);
	tt_cursor_u16(&set); /* The version. */
	uint64_t unit = tt_cursor_sized(&set, offset_size);
	uint8_t size = tt_cursor_u8(&set);
	tt_cursor_u8(&set); /* The size of a segment selector. */
	if (size != 4 && size != 8)
		return;
	tt_cursor_bytes(&set, (uint64_t)(start - set.at) & (2U * size - 1));
	while (tt_cursor_left(&set)) {
		uint64_t low = tt_cursor_sized(&set, size),
			 high = low + tt_cursor_sized(&set, size);
		if (tt_dwarf_is_code(search->dwarf, low, high))
			assign(search, unit, low, high);
	}
	tt_names_check(search->dwarf->names, tt_map_put(&search->listed, unit, 0));
}

static void search_aranges(struct search *search)
{
	size_t size = 0;
	struct tt_cursor all = tt_dwarf_at(search->dwarf, TT_DEBUG_ARANGES, 0, TT_WHOLE_SECTION);
	for (uint64_t at = 0; search->missing && at < tt_cursor_left(&all); at += size) {
		uint8_t offset_size;
		struct tt_cursor set =
			tt_dwarf_record(search->dwarf, TT_DEBUG_ARANGES, at, &offset_size);
		if (!tt_dwarf_check(search->dwarf, &set))
			return;
		size = tt_length_size(offset_size) + tt_cursor_left(&set);
		read_arange_set(search, set, offset_size);
	}
}

/* clang lists no units in .debug_aranges, and a binary can mix its units with gcc's. */
static void search_unlisted(struct search *search)
{
	struct tt_dwarf *dwarf = search->dwarf;
	tt_dwarf_at(dwarf, TT_DEBUG_INFO, 0, TT_WHOLE_SECTION);
	for (uint64_t at = 0, end; search->missing && (end = tt_unit_end(dwarf, at)); at = end) {
		struct tt_unit *unit = tt_map_get(&search->listed, at) == TT_NONE
					       ? tt_unit_open(dwarf, at, NULL)
					       : NULL;
		if (!unit)
			continue;
		for (struct tt_ranges ranges = tt_die_ranges(unit, &unit->root);
		     tt_ranges_next(&ranges);)
			assign(search, at, ranges.start, ranges.end);
	}
}

static void find_units(struct tt_dwarf *dwarf)
{
	struct search search = {dwarf};
	tt_vector_each(hit, &dwarf->names->hits)
		search.missing += !hit->unit;
	search_aranges(&search);
	if (search.missing)
		search_unlisted(&search);
	tt_map_free(&search.listed);
}

/* The last unit goes first, so that the first read of a compressed section is also the furthest,
 * and what lies behind it is never unpacked. */
static int by_last_unit(const void *first, const void *second)
{
	const struct tt_hit *a = first, *b = second;
	return a->unit != b->unit ? TT_ORDER(b->unit, a->unit) : TT_ORDER(a->address, b->address);
}

static void sweep_unit(struct tt_unit *unit, struct tt_hits hits, const char *binary_path)
{
	tt_find_lines(unit, hits);
	struct tt_unit *split =
		tt_die_has(&unit->root, TT_AT_DWO_NAME) ? tt_split_unit(unit, binary_path) : NULL;
	tt_find_calls(split ? split : unit, hits);
}

void tt_sweep_dwarf(struct tt_dwarf *dwarf, const struct tt_elf *binary)
{
	struct tt_module_names *names = dwarf->names;
	dwarf->code_start = first_code_address(dwarf->elf);
	find_units(dwarf);
	tt_vector_sort(&names->hits, by_last_unit);
	const struct tt_hit *end = names->hits.items + names->hits.count;
	for (struct tt_hits run = {names->hits.items}; run.items < end; run.items += run.count) {
		uint64_t key = run.items->unit;
		for (run.count = 1;
		     run.items + run.count < end && run.items[run.count].unit == key;)
			run.count++;
		struct tt_unit *unit =
			key && key != TT_NO_UNIT ? tt_unit_open(dwarf, key - 1, NULL) : NULL;
		if (unit)
			sweep_unit(unit, run, binary->path);
		names->advance(names->context, run.count);
	}
}
