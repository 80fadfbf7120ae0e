#include "symbol/dwarf/functions.h"

#include <dwarf.h>

#include "base/strings.h"
#include "symbol/demangle.h"
#include "symbol/dwarf/lines.h"

/* Damaged references can form a loop. */
#define MOST_HOPS 8
#define MOST_SCOPES 32

/* An entry that lends its name to those inside it. */
struct tt_scope {
	uint64_t start, end;
	uint32_t parent; /* TT_NONE at the top. */
};

/* What an entry says, together with the declarations that it completes. */
struct declaration {
	const char *name, *linkage_name;
	struct tt_reference place; /* Of the last one, which lies in the right scope. */
	struct tt_unit *file_unit;
	uint64_t file, line;
};

static struct declaration declaration_of(struct tt_unit *unit, struct tt_die die)
{
	struct declaration found = {0};
	for (size_t hops = 0; hops < MOST_HOPS; hops++) {
		found.place = (struct tt_reference){unit, die.offset};
		if (!found.name)
			found.name = tt_die_string(unit, &die, TT_AT_NAME);
		if (!found.linkage_name)
			found.linkage_name = tt_die_string(unit, &die, TT_AT_LINKAGE_NAME);
		if (!found.line)
			found.line = tt_die_number(&die, TT_AT_DECL_LINE);
		if (!found.file_unit && tt_die_has(&die, TT_AT_DECL_FILE)) {
			found.file_unit = unit;
			found.file = tt_die_number(&die, TT_AT_DECL_FILE);
		}
		bool is_copy = tt_die_has(&die, TT_AT_ABSTRACT_ORIGIN);
		struct tt_reference next = tt_die_reference(
			unit, &die, is_copy ? TT_AT_ABSTRACT_ORIGIN : TT_AT_SPECIFICATION);
		if (!next.unit || !tt_die_at(next, &die))
			break;
		unit = next.unit;
	}
	return found;
}

static bool is_scope(uint32_t tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_subprogram || tag == DW_TAG_module;
}

/* Entries do not point to their parents, so one pass over the unit notes each scope's extent. */
static bool index_scopes(struct tt_unit *unit)
{
	TT_AUTO_VECTOR(bool) opened_scope = {0};
	uint32_t current = TT_NONE;
	struct tt_cursor cursor = unit->children;
	for (struct tt_die die; tt_die_skim(unit, &cursor, &die);) {
		if (!die.tag && opened_scope.count && opened_scope.items[--opened_scope.count]) {
			unit->scopes.items[current].end = die.offset;
			current = unit->scopes.items[current].parent;
		}
		if (!die.has_children)
			continue;
		if (!tt_vector_push(&opened_scope, is_scope(die.tag)))
			return false;
		if (!is_scope(die.tag))
			continue;
		if (!tt_vector_push(&unit->scopes, (struct tt_scope){die.offset, 0, current}))
			return false;
		current = (uint32_t)unit->scopes.count - 1;
	}
	return true;
}

static struct tt_reference scope_around(struct tt_reference inner)
{
	struct tt_unit *unit = inner.unit;
	if (!unit->scopes_indexed)
		tt_names_check(unit->dwarf->names, index_scopes(unit));
	unit->scopes_indexed = true;
	const struct tt_scope *scopes = unit->scopes.items;
	size_t low = 0;
	for (size_t high = unit->scopes.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (scopes[middle].start < inner.offset)
			low = middle + 1;
		else
			high = middle;
	}
	for (uint32_t at = (uint32_t)low - 1; at != TT_NONE; at = scopes[at].parent)
		if (inner.offset < scopes[at].end)
			return (struct tt_reference){unit, scopes[at].start};
	return (struct tt_reference){0};
}

static const char *within(struct tt_module_names *names, uint32_t tag,
			  const struct declaration *scope, const char *name)
{
	if (scope->name)
		return tt_names_format(names, "%s::%s", scope->name, name);
	if (tag == DW_TAG_namespace)
		return tt_names_format(names, "(anonymous namespace)::%s", name);
	const char *kind = tt_starts_with(name, "operator()") ? "lambda" : "unnamed type";
	if (!scope->line)
		return tt_names_format(names, "{%s}::%s", kind, name);
	return tt_names_format(names, "{%s at line %u}::%s", kind, (unsigned)scope->line, name);
}

/* gcc gives no mangled name to a function that only its own unit can call. */
static const char *qualified_name(struct tt_module_names *names, struct declaration inner)
{
	const char *name = inner.name;
	for (size_t depth = 0; name && depth < MOST_SCOPES; depth++) {
		struct tt_reference scope = scope_around(inner.place);
		struct tt_die die;
		if (!scope.unit || !tt_die_at(scope, &die))
			break;
		inner = declaration_of(scope.unit, die);
		name = within(names, die.tag, &inner, name);
	}
	return name;
}

static struct tt_routine *new_routine(struct tt_unit *unit, const struct tt_die *die, bool qualify)
{
	struct tt_module_names *names = unit->dwarf->names;
	struct tt_routine *routine = tt_names_alloc(names, sizeof(*routine));
	if (!routine)
		return NULL;
	struct declaration found = declaration_of(unit, *die);
	routine->line = (uint32_t)found.line;
	routine->file = found.file_unit ? tt_unit_file(found.file_unit, found.file) : NULL;
	/* gcc gives the functions that it outlines for OpenMP their symbol as a name. */
	const char *symbol = found.linkage_name ? found.linkage_name : found.name;
	routine->mangled = symbol && tt_is_mangled(symbol);
	if (routine->mangled)
		routine->system_name = symbol;
	else if (found.name)
		routine->name = qualify ? qualified_name(names, found) : found.name;
	else
		routine->name = symbol;
	return routine;
}

/* Follows a copy to the abstract entry that all the copies share. */
struct tt_routine *tt_routine_of(struct tt_unit *unit, const struct tt_die *die, bool qualify)
{
	struct tt_die origin = *die;
	for (size_t hops = 0; hops < MOST_HOPS; hops++) {
		struct tt_reference next = tt_die_reference(unit, &origin, TT_AT_ABSTRACT_ORIGIN);
		if (!next.unit)
			break;
		uint32_t known = tt_map_get(&next.unit->routine_index, next.offset);
		if (known != TT_NONE)
			return next.unit->routines.items[known];
		if (!tt_die_at(next, &origin))
			return new_routine(next.unit, &(struct tt_die){0}, false);
		unit = next.unit;
	}
	struct tt_routine *routine = new_routine(unit, &origin, qualify);
	uint32_t index = (uint32_t)unit->routines.count;
	tt_names_check(unit->dwarf->names,
		       routine && tt_vector_push(&unit->routines, routine) &&
			       tt_map_put(&unit->routine_index, origin.offset, index));
	return routine;
}
