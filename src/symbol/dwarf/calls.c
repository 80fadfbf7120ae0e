#include "symbol/dwarf/calls.h"

#include <dwarf.h>

#include "symbol/dwarf/functions.h"
#include "symbol/dwarf/lines.h"
#include "symbol/dwarf/ranges.h"

struct walk {
	struct tt_unit *unit;
	struct tt_hits hits;
	size_t missing; /* Hits that are in no function yet. */
	bool has_scopes;
	/* For each open entry: the call that it is part of, or NULL if that has no hit. */
	TT_VECTOR(struct tt_call *) open;
};

static bool language_has_scopes(uint64_t language)
{
	return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
	       language != DW_LANG_C11 && language != DW_LANG_Go &&
	       language != DW_LANG_Mips_Assembler;
}

static struct tt_call *new_call(struct walk *walk, const struct tt_die *die, struct tt_call *caller,
				const struct tt_hit *hit)
{
	/* An out-of-line function goes by its symbol, which spares the search for its scopes. */
	bool qualify = walk->has_scopes && (caller || !hit->symbol.name);
	struct tt_routine *routine = tt_routine_of(walk->unit, die, qualify);
	if (!routine)
		return NULL;
	/* With its name lost, an inlined call is best left as a part of its caller. */
	if (caller && !routine->name && !routine->system_name)
		return caller;
	struct tt_call *call = tt_names_alloc(walk->unit->dwarf->names, sizeof(*call));
	if (!call)
		return NULL;
	*call = (struct tt_call){routine, caller};
	if (tt_die_has(die, TT_AT_CALL_FILE))
		call->file = tt_unit_file(walk->unit, tt_die_number(die, TT_AT_CALL_FILE));
	call->line = (uint32_t)tt_die_number(die, TT_AT_CALL_LINE);
	return call;
}

/* Moves the hits that the entry covers from `caller` into a new call. NULL if there are none. */
static struct tt_call *claim_hits(struct walk *walk, const struct tt_die *die,
				  struct tt_call *caller)
{
	struct tt_call *call = NULL;
	for (struct tt_ranges ranges = tt_die_ranges(walk->unit, die); tt_ranges_next(&ranges);)
		tt_hits_each_in(hit, walk->hits, ranges.start, ranges.end) {
			if (hit->call != caller)
				continue;
			if (!call)
				call = new_call(walk, die, caller, hit);
			if (!call)
				return NULL;
			hit->call = call;
			walk->missing -= !caller;
		}
	return call;
}

/* The call that the entry's children are part of. */
static struct tt_call *enter(struct walk *walk, const struct tt_die *die, struct tt_call *around)
{
	switch (die->tag) {
	case DW_TAG_subprogram:
		return claim_hits(walk, die, NULL);
	case DW_TAG_inlined_subroutine:
		return around ? claim_hits(walk, die, around) : NULL;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return around;
	default:
		return NULL;
	}
}

static void walk_unit(struct walk *walk, bool everywhere)
{
	struct tt_unit *unit = walk->unit;
	struct tt_cursor cursor = unit->children;
	size_t open_calls = 0;
	walk->open.count = 0;
	for (struct tt_die die;
	     (walk->missing || open_calls) && tt_die_skim(unit, &cursor, &die);) {
		struct tt_call *around =
			walk->open.count ? walk->open.items[walk->open.count - 1] : NULL;
		if (!die.tag) {
			open_calls -= around != NULL;
			walk->open.count -= walk->open.count > 0;
			continue;
		}
		struct tt_call *call = enter(walk, &die, around);
		if (!die.has_children)
			continue;
		bool wanted = call || everywhere || die.tag == DW_TAG_namespace ||
			      die.tag == DW_TAG_module;
		if (!wanted && tt_die_skip_children(unit, &cursor, &die))
			continue;
		if (!tt_names_check(unit->dwarf->names, tt_vector_push(&walk->open, call)))
			return;
		open_calls += call != NULL;
	}
}

void tt_find_calls(struct tt_unit *unit, struct tt_hits hits)
{
	struct walk walk = {unit, hits};
	walk.has_scopes = language_has_scopes(tt_die_number(&unit->root, TT_AT_LANGUAGE));
	tt_vector_each(hit, &hits)
		walk.missing += !hit->call;
	walk_unit(&walk, false);
	/* A lambda's or a nested function's code is described inside another function or a class.
	 */
	if (walk.missing)
		walk_unit(&walk, true);
	tt_vector_free(&walk.open);
}
