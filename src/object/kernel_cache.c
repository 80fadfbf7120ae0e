#include "object/kernel_cache.h"

#include "base/pages.h"
#include "object/cache.h"

#define CACHE_PREFIX "kernel-symbols-"
#define CACHE_NAME CACHE_PREFIX "2"
#define MOST_RESIDENT (256 * TT_KIB) /* Of each part of the file. */

/* The file is a header, the symbols, and then their names. */
struct header {
	uint8_t boot[TT_BOOT_ID_SIZE];
	uint64_t last_function;
	uint64_t symbol_count, names_size;
};

struct tt_cached_symbol {
	uint64_t address;
	uint32_t name; /* Its offset among the names. */
	uint16_t is_code, is_global;
};

bool tt_kernel_cache_add(struct tt_kernel_cache_draft *draft, uint64_t address, const char *name,
			 bool global)
{
	struct tt_cached_symbol symbol = {address, (uint32_t)draft->names.count, name != NULL,
					  global};
	if (name)
		draft->last_function = address;
	return tt_vector_push(&draft->symbols, symbol) &&
	       (!name || tt_vector_append(&draft->names, name, strlen(name) + 1));
}

void tt_kernel_cache_store(const struct tt_kernel_cache_draft *draft,
			   const struct tt_build_id *boot)
{
	if (!draft->last_function)
		return;
	struct header header = {.last_function = draft->last_function,
				.symbol_count = draft->symbols.count,
				.names_size = draft->names.count};
	memcpy(header.boot, boot->bytes, sizeof(header.boot));
	const struct tt_cursor parts[] = {
		tt_cursor_over(&header, sizeof(header)),
		tt_cursor_over(draft->symbols.items,
			       draft->symbols.count * sizeof(*draft->symbols.items)),
		tt_cursor_over(draft->names.items, draft->names.count)};
	tt_cache_trim(CACHE_PREFIX, 0);
	tt_cache_store(CACHE_NAME, parts, TT_COUNT(parts));
}

void tt_kernel_cache_draft_free(struct tt_kernel_cache_draft *draft)
{
	tt_vector_free(&draft->symbols);
	tt_vector_free(&draft->names);
}

/* The first symbol in [from, end) that lies above the address, or `end`. The search gallops, so
 * that it touches no page far ahead. */
static const struct tt_cached_symbol *first_above(const struct tt_cached_symbol *from,
						  const struct tt_cached_symbol *end,
						  uint64_t address)
{
	ptrdiff_t step = 1;
	for (; step <= end - from && from[step - 1].address <= address; step *= 2)
		from += step;
	while (step /= 2)
		if (step <= end - from && from[step - 1].address <= address)
			from += step;
	return from;
}

/* Reading goes one way, so what it has passed need not stay in memory. */
static void drop_passed(const void **resident, const void *at)
{
	ptrdiff_t passed = (const char *)at - (const char *)*resident;
	if (passed <= (ptrdiff_t)MOST_RESIDENT)
		return;
	tt_drop_file_pages(*resident, (size_t)passed);
	*resident = at;
}

static void give_wanted(const struct tt_cached_symbol *symbols, size_t count,
			struct tt_cursor names, const struct tt_kallsyms_query *query)
{
	const void *resident_symbols = symbols, *resident_names = names.at;
	const struct tt_cached_symbol *from = symbols, *end = symbols + count;
	while (from < end && from->address <= query->highest) {
		const struct tt_cached_symbol *above =
			first_above(from + 1, end, query->next(query->context, from->address));
		const struct tt_cached_symbol *alias = above - 1;
		while (alias > from && alias[-1].address == alias->address)
			alias--;
		for (; alias < above; alias++) {
			struct tt_cursor text = names;
			tt_cursor_bytes(&text, alias->name);
			drop_passed(&resident_names, text.at);
			const char *name = alias->is_code ? tt_cursor_string(&text) : NULL;
			query->take(query->context, alias->address, text.failed ? NULL : name,
				    alias->is_global);
		}
		drop_passed(&resident_symbols, from = above);
	}
}

enum tt_kernel_cache_reply tt_kernel_cache_read(const struct tt_build_id *boot,
						const struct tt_kallsyms_query *query)
{
	TT_CLEANUP(tt_cache_unmap) struct tt_cursor whole = tt_cache_map(CACHE_NAME);
	struct tt_cursor rest = whole;
	const struct header *header = (const void *)tt_cursor_bytes(&rest, sizeof(*header));
	if (!header || memcmp(header->boot, boot->bytes, sizeof(header->boot)) != 0)
		return TT_KERNEL_CACHE_STALE;
	size_t count = TT_MIN(header->symbol_count, UINT32_MAX);
	const struct tt_cached_symbol *symbols =
		(const void *)tt_cursor_bytes(&rest, count * sizeof(*symbols));
	if (!symbols || !count || tt_cursor_left(&rest) != header->names_size)
		return TT_KERNEL_CACHE_STALE;
	if (query->lowest < symbols->address || query->highest > header->last_function)
		return TT_KERNEL_CACHE_FALLS_SHORT;
	give_wanted(symbols, count, rest, query);
	return TT_KERNEL_CACHE_ANSWERED;
}
