#include "symbol/kernel.h"

#include <elf.h>
#include <inttypes.h>

#include "object/kallsyms.h"
#include "process/kernel_map.h"
#include "symbol/routines.h"

/* kallsyms gives no sizes. Further than this from a symbol is code that it does not list. */
#define LONGEST_FUNCTION (128 * TT_KIB)

static void take_symbol(void *context, uint64_t address, const char *name, bool global)
{
	struct tt_module_names *names = context;
	struct tt_hit *hit = tt_hits_from(names->hits, address);
	if (hit == names->hits.items + names->hits.count ||
	    hit->address - address >= LONGEST_FUNCTION)
		return;
	struct tt_symbol symbol = {name ? tt_names_copy(names, name) : NULL, address,
				   .binding = global ? STB_GLOBAL : STB_LOCAL,
				   .as_in_perf = names->elsewhere};
	tt_symbol_offer(&hit->nearest, &symbol);
}

static uint64_t next_hit(void *context, uint64_t address)
{
	const struct tt_module_names *names = context;
	const struct tt_hit *hit = tt_hits_from(names->hits, address);
	return hit == names->hits.items + names->hits.count ? UINT64_MAX : hit->address;
}

/* Past the end of a module lay other code, which has been unloaded since. */
static void end_module(void *context, const char *name, uint64_t end)
{
	struct tt_module_names *names = context;
	tt_hits_each_in(hit, names->hits, end, end + LONGEST_FUNCTION) {
		const char *tab = hit->symbol.name ? strchr(hit->symbol.name, '\t') : NULL;
		if (tab && hit->symbol.start < end && strcmp(tab + 1, name) == 0)
			hit->symbol = (struct tt_symbol){0};
	}
}

static struct tt_error *sweep(struct tt_module_names *names, const char *path)
{
	struct tt_hits hits = names->hits;
	TT_TRY(tt_kallsyms_read(path,
				&(struct tt_kallsyms_query){hits.items[0].address,
							    hits.items[hits.count - 1].address,
							    take_symbol, names, next_hit}));
	tt_hits_spread_nearest(hits);
	bool in_module = false;
	tt_vector_each(hit, &hits)
		if (hit->nearest.name && hit->address - hit->nearest.start < LONGEST_FUNCTION) {
			hit->symbol = hit->nearest;
			in_module |= strchr(hit->symbol.name, '\t') != NULL;
		}
	if (in_module)
		tt_kernel_modules_read(path, end_module, names);
	return NULL;
}

static void settle(struct tt_module_names *names)
{
	/* Hits in one function share its text, so each is cut from its module once. */
	const struct tt_symbol *previous = NULL;
	tt_vector_each(hit, &names->hits) {
		struct tt_symbol *symbol = &hit->symbol;
		const char *tab = symbol->name ? strchr(symbol->name, '\t') : NULL;
		if (!symbol->name)
			symbol->start = hit->address;
		else if (tab && previous && previous->start == symbol->start)
			symbol->name = previous->name;
		else if (tab)
			symbol->name = tt_names_format(names, "%.*s", (int)(tab - symbol->name),
						       symbol->name);
		previous = symbol;
	}
	tt_settle_routines(names, "[kernel]", false);
	tt_vector_each(hit, &names->hits) {
		const char *tab = hit->symbol.name ? strchr(hit->nearest.name, '\t') : NULL;
		if (tab && hit->call)
			hit->call->routine->kernel_module = tab + 1;
	}
}

void tt_name_kernel(struct tt_module_names *names, const char *path)
{
	if (path)
		tt_names_trouble(names, TT_NO_NAMES, sweep(names, path));
	settle(names);
}

static void sweep_shifted(struct tt_module_names *names, const struct tt_kernel_symbols *symbols)
{
	tt_vector_each(hit, &names->hits)
		hit->address += symbols->shift;
	tt_hits_sort(names->hits);
	tt_names_trouble(names, TT_NO_NAMES, sweep(names, symbols->path));
	tt_vector_each(hit, &names->hits)
		hit->address -= symbols->shift;
}

/* Modules and BPF programs lie elsewhere at each boot, and do not move with the kernel. */
static bool is_credible(const struct tt_hit *hit, const char *module,
			const struct tt_kernel_symbols *symbols)
{
	if (!hit->symbol.name)
		return false;
	const char *tab = strchr(hit->symbol.name, '\t');
	if (symbols->exact || (!tab && !module))
		return true;
	return tab && module && !symbols->shift && strcmp(tab + 1, module) == 0;
}

void tt_name_kernel_elsewhere(struct tt_module_names *names)
{
	const struct tt_kernel_map *map = names->kernel;
	struct tt_kernel_symbols symbols;
	if (tt_kernel_map_symbols(map, names->elsewhere, &symbols))
		sweep_shifted(names, &symbols);
	else
		tt_names_trouble(
			names, TT_NO_NAMES,
			tt_error_remedied(
				tt_errorf(TT_ERR_UNSUPPORTED,
					  "the recorded kernel's symbols cannot be read here"),
				"unpack what `perf archive` makes on that machine into ~/.debug, or record with `perf record --kcore`"));
	tt_vector_each(hit, &names->hits) {
		const struct tt_mapping *mapping = tt_space_find(&map->modules, hit->address);
		const char *module = mapping ? map->names.items[mapping->binary] : NULL;
		if (is_credible(hit, module, &symbols))
			continue;
		hit->symbol = (struct tt_symbol){.start = hit->address};
		if (module)
			hit->symbol.name = tt_names_format(names, "%s+0x%" PRIx64 "\t%s", module,
							   hit->address - mapping->bias, module);
		hit->nearest = hit->symbol;
	}
	settle(names);
}
