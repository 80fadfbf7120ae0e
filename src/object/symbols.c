#include "object/symbols.h"

#include <elf.h>

static struct tt_symbol_table table_over(const struct tt_elf *elf, struct tt_cursor entries,
					 struct tt_cursor strings)
{
	return (struct tt_symbol_table){elf, entries.at,
					tt_cursor_left(&entries) / tt_symbol_size(elf), strings};
}

/* What a dynamic tag points to; empty if the tag is absent. */
static struct tt_cursor dynamic_table(const struct tt_elf *elf, uint64_t wanted)
{
	struct tt_cursor tags = tt_elf_segment(elf, PT_DYNAMIC).bytes;
	for (uint64_t tag; (tag = tt_cursor_sized(&tags, elf->word_size)) != DT_NULL;) {
		uint64_t address = tt_cursor_sized(&tags, elf->word_size);
		if (tag == wanted)
			return tt_elf_from(elf, address);
	}
	return (struct tt_cursor){0};
}

/* The last symbol is the one that ends the chain of the highest bucket. */
static uint64_t count_by_gnu_hash(const struct tt_elf *elf, struct tt_cursor hash)
{
	uint32_t buckets = tt_cursor_u32(&hash);
	uint32_t first_hashed = tt_cursor_u32(&hash);
	uint64_t filter_words = tt_cursor_u32(&hash);
	tt_cursor_bytes(&hash, 4 + filter_words * elf->word_size);
	uint64_t last = 0;
	for (uint32_t i = 0; i < buckets && !hash.failed; i++) {
		uint32_t chain = tt_cursor_u32(&hash);
		last = TT_MAX(last, chain);
	}
	if (last < first_hashed)
		return first_hashed;
	tt_cursor_bytes(&hash, (last - first_hashed) * 4);
	while (!(tt_cursor_u32(&hash) & 1) && !hash.failed)
		last++;
	return last + 1;
}

/* Without section headers, only the hash tables say how many symbols there are. */
static struct tt_symbol_table loaded_table(const struct tt_elf *elf)
{
	struct tt_cursor hash = dynamic_table(elf, DT_HASH);
	tt_cursor_u32(&hash); /* The number of buckets. */
	uint64_t count = tt_cursor_u32(&hash);
	if (!count)
		count = count_by_gnu_hash(elf, dynamic_table(elf, DT_GNU_HASH));
	struct tt_cursor entries = dynamic_table(elf, DT_SYMTAB);
	return table_over(elf, tt_cursor_slice(&entries, count * tt_symbol_size(elf)),
			  dynamic_table(elf, DT_STRTAB));
}

struct tt_symbol_table tt_symbol_table(struct tt_elf *elf, uint32_t type)
{
	tt_vector_each(section, &elf->sections) {
		if (section->type != type)
			continue;
		if (section->link >= elf->sections.count) {
			elf->damaged = true;
			break;
		}
		struct tt_section *strings = &elf->sections.items[section->link];
		return table_over(elf, tt_elf_contents(elf, section, UINT64_MAX),
				  tt_elf_contents(elf, strings, UINT64_MAX));
	}
	return type == SHT_DYNSYM ? loaded_table(elf) : (struct tt_symbol_table){elf};
}

const char *tt_symbol_name(const struct tt_symbol_table *table, const struct tt_elf_symbol *symbol)
{
	struct tt_cursor strings = table->strings;
	tt_cursor_bytes(&strings, symbol->name);
	return tt_cursor_string(&strings);
}
