#include "symbol/runtime.h"

#include <elf.h>

#include "object/kallsyms.h"
#include "object/perf_map.h"

/* kallsyms gives no sizes. Further than this from a symbol is code that it does not list. */
#define LONGEST_KERNEL_FUNCTION (128 * TT_KIB)

/* Addresses get reused, and the later entry wins. */
static void take_jit_entry(void *context, uint64_t start, uint64_t size, const char *name)
{
	struct tt_module_names *names = context;
	const char *copy = NULL;
	tt_hits_each_in(hit, names->hits, start, start + size) {
		if (!copy)
			copy = tt_names_copy(names, name);
		hit->symbol = (struct tt_symbol){copy, start, start + size};
	}
}

struct tt_error *tt_sweep_perf_map(struct tt_module_names *names, const char *path, uint32_t owner)
{
	return tt_perf_map_read(path, owner, take_jit_entry, names);
}

static void take_kernel_symbol(void *context, uint64_t address, const char *name, bool global)
{
	struct tt_module_names *names = context;
	struct tt_hit *hit = tt_hits_from(names->hits, address);
	if (hit == names->hits.items + names->hits.count ||
	    hit->address - address >= LONGEST_KERNEL_FUNCTION)
		return;
	struct tt_symbol symbol = {name ? tt_names_copy(names, name) : NULL, address,
				   .binding = global ? STB_GLOBAL : STB_LOCAL};
	tt_symbol_offer(&hit->nearest, &symbol);
}

struct tt_error *tt_sweep_kallsyms(struct tt_module_names *names, const char *path)
{
	struct tt_hits hits = names->hits;
	TT_TRY(tt_kallsyms_read(path, hits.items[0].address, hits.items[hits.count - 1].address,
				take_kernel_symbol, names));
	tt_hits_spread_nearest(hits);
	tt_vector_each(hit, &hits)
		if (hit->nearest.name &&
		    hit->address - hit->nearest.start < LONGEST_KERNEL_FUNCTION)
			hit->symbol = hit->nearest;
	return NULL;
}
