#include "symbol/symtab.h"

#include <elf.h>

#include "unwind/cfi.h"

#define BUCKETS 4096
#define LARGE_TABLE 16384 /* Sweeping more symbols than this leaves megabytes resident. */

/* Narrows the search for each of a table's symbols, which can number millions, to a few hits. */
struct buckets {
	struct tt_hits hits;
	unsigned shift;
	uint32_t first[BUCKETS + 1]; /* The first hit in or after each equal span of addresses. */
};

static void fill_buckets(struct buckets *buckets, struct tt_hits hits)
{
	uint64_t low = hits.items[0].address;
	buckets->hits = hits;
	buckets->shift = 0;
	while ((hits.items[hits.count - 1].address - low) >> buckets->shift >= BUCKETS)
		buckets->shift++;
	uint32_t at = 0;
	for (size_t i = 0; i <= BUCKETS; i++) {
		while (at < hits.count && (hits.items[at].address - low) >> buckets->shift < i)
			at++;
		buckets->first[i] = at;
	}
}

/* `address` is not past the last hit. */
static struct tt_hit *first_hit_from(const struct buckets *buckets, uint64_t address)
{
	struct tt_hit *hits = buckets->hits.items;
	if (address <= hits->address)
		return hits;
	const uint32_t *first = &buckets->first[(address - hits->address) >> buckets->shift];
	struct tt_hits bucket = {hits + first[0], first[1] - first[0]};
	return bucket.count ? tt_hits_from(bucket, address) : bucket.items;
}

/* Where the symbol's section ends; 0 unless the symbol can be the name of code. */
static uint64_t code_limit(const struct tt_elf *elf, const struct tt_elf_symbol *symbol)
{
	bool function = symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
	if (symbol->section == SHN_UNDEF || (!function && symbol->type != STT_NOTYPE))
		return 0;
	if (symbol->section >= elf->sections.count)
		return function ? UINT64_MAX : 0;
	const struct tt_section *section = &elf->sections.items[symbol->section];
	return section->flags & SHF_EXECINSTR ? section->address + section->size : 0;
}

/* Not an assembler's local label, nor one of the marks such as $x that tell code from data. */
static bool is_name(const char *name, const struct tt_elf_symbol *symbol)
{
	return *name && (symbol->size || (name[0] != '$' && name[0] != '.'));
}

static void sweep_table(const struct tt_symbol_table *table, const struct buckets *buckets,
			bool want_ifuncs, bool as_in_perf)
{
	const struct tt_hit *end = buckets->hits.items + buckets->hits.count;
	for (size_t i = 0; i < table->count; i++) {
		struct tt_elf_symbol entry = tt_symbol_at(table, i);
		uint64_t limit = code_limit(table->elf, &entry);
		if (table->elf->machine == EM_ARM)
			entry.address &= ~UINT64_C(1); /* Marks Thumb code. */
		if (!limit || entry.address > end[-1].address)
			continue;
		struct tt_hit *hit = first_hit_from(buckets, entry.address);
		struct tt_symbol symbol = {
			.start = entry.address,
			.end = entry.size ? entry.address + entry.size : limit,
			.binding = entry.binding,
			.demoted = (entry.type == STT_GNU_IFUNC) != want_ifuncs,
			.as_in_perf = as_in_perf && !want_ifuncs,
		};
		/* Most symbols cover no hit, and their names are never paged in. */
		if (hit->address < symbol.end) {
			symbol.name = tt_symbol_name(table, &entry);
			if (!is_name(symbol.name, &entry))
				continue;
		}
		if (!entry.size) {
			tt_symbol_offer(&hit->nearest, &symbol);
			continue;
		}
		for (; hit < end && hit->address < symbol.end; hit++)
			tt_symbol_offer(&hit->symbol, &symbol);
		if (hit < end && symbol.end > hit->nearest.start)
			hit->nearest = (struct tt_symbol){.start = symbol.end};
	}
	if (table->count > LARGE_TABLE)
		tt_elf_drop_pages(table->elf);
}

void tt_sweep_symbols(const struct tt_symbol_tables *tables, struct tt_hits hits, bool want_ifuncs)
{
	struct buckets buckets;
	fill_buckets(&buckets, hits);
	sweep_table(&tables->dynamic, &buckets, want_ifuncs, tables->as_in_perf);
	for (size_t i = 0; i < TT_COUNT(tables->full); i++)
		sweep_table(&tables->full[i], &buckets, want_ifuncs, tables->as_in_perf);
	tt_hits_spread_nearest(hits);
}

void tt_settle_uncovered(struct tt_module_names *names, struct tt_elf *binary,
			 const struct tt_symbol_tables *tables)
{
	bool stripped = true;
	for (size_t i = 0; i < TT_COUNT(tables->full); i++)
		stripped &= !tables->full[i].count;
	TT_CLEANUP(tt_cfi_closep) struct tt_cfi *cfi = NULL;
	uint64_t start = 0, end = 0;
	bool known = false;
	tt_vector_each(hit, &names->hits) {
		if (hit->symbol.name)
			continue;
		if (!cfi)
			cfi = tt_cfi_open(binary);
		if (!tt_names_check(names, cfi))
			return;
		if (hit->address >= end)
			known = tt_cfi_extent(cfi, hit->address, &start, &end);
		const struct tt_symbol *label = &hit->nearest;
		/* In a stripped file, any number of functions may lie between the two. */
		if (label->name && label->start >= start && hit->address < label->end &&
		    (known || !stripped))
			hit->symbol = *label;
		else
			hit->symbol.start = known ? start : hit->address;
		if (known)
			hit->symbol.end = end;
	}
}
