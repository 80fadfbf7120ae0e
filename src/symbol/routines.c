#include "symbol/routines.h"

#include <elf.h>
#include <inttypes.h>

#include "base/strings.h"
#include "symbol/demangle.h"

static struct tt_call *outermost(struct tt_call *call)
{
	while (call && call->caller)
		call = call->caller;
	return call;
}

/* Where debug information has no mangled name, the symbol of an out-of-line copy is the fuller
 * or more public one, and it then names the inlined copies too. */
static void adopt_symbol(struct tt_routine *routine, const struct tt_symbol *covering)
{
	const char *symbol = covering->name;
	if (routine->mangled || routine->system_name == symbol)
		return;
	/* A private alias is another function that was folded into the one whose lines we have. */
	if (covering->binding == STB_LOCAL && !covering->as_in_perf && routine->name &&
	    !tt_is_mangled(symbol) && !strstr(symbol, routine->name))
		return;
	if (!routine->system_name || (tt_is_clone(routine->system_name) && !tt_is_clone(symbol)))
		routine->system_name = symbol;
}

static const char *offset_name(struct tt_module_names *names, const char *module, uint64_t start)
{
	return tt_names_format(names, "%s+0x%" PRIx64, module, start);
}

static void spell(struct tt_module_names *names, struct tt_routine *routine, bool verbatim)
{
	const char *symbol = routine->system_name;
	routine->spelled = true;
	/* perf shows glibc's internal aliases as they are. */
	verbatim |= names->elsewhere && symbol && tt_starts_with(symbol, "__GI_") &&
		    !tt_is_clone(symbol);
	if (symbol && !verbatim)
		routine->name = tt_readable_name(&names->arena, symbol);
	else
		routine->name = tt_names_copy(names, symbol ? symbol : routine->name);
	tt_names_check(names, routine->name);
	bool differs = symbol && routine->name && strcmp(symbol, routine->name) != 0;
	routine->system_name = differs ? tt_names_copy(names, symbol) : NULL;
}

static struct tt_call *call_from_symbol(struct tt_module_names *names, const struct tt_hit *hit,
					const char *module)
{
	struct tt_call *call = tt_names_alloc(names, sizeof(*call));
	struct tt_routine *routine = tt_names_alloc(names, sizeof(*routine));
	if (!call || !routine)
		return NULL;
	call->routine = routine;
	routine->system_name = hit->symbol.name;
	routine->file = hit->file;
	if (!hit->symbol.name) {
		routine->name = offset_name(names, module, hit->symbol.start);
		routine->spelled = true;
	}
	return call;
}

void tt_settle_routines(struct tt_module_names *names, const char *module, bool verbatim)
{
	const struct tt_hit *previous = NULL;
	tt_vector_each(hit, &names->hits) {
		if (hit->call) {
			if (hit->symbol.name)
				adopt_symbol(outermost(hit->call)->routine, &hit->symbol);
			continue;
		}
		bool same = previous && previous->symbol.name == hit->symbol.name &&
			    previous->symbol.start == hit->symbol.start;
		hit->call = same ? previous->call : call_from_symbol(names, hit, module);
		previous = hit;
	}
	tt_vector_each(hit, &names->hits)
		for (struct tt_call *call = hit->call; call; call = call->caller) {
			struct tt_routine *routine = call->routine;
			if (!routine->system_name && !routine->name)
				routine->name = offset_name(names, module, hit->symbol.start);
			if (!routine->spelled && !names->out_of_memory)
				spell(names, routine, verbatim);
			/* No source may give an empty name: in a file, that marks a lost one. */
			if (routine->name && !*routine->name)
				routine->name = offset_name(names, module, hit->symbol.start);
		}
}
