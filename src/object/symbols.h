/* The symbol tables of an ELF image. */
#pragma once

#include "object/elf.h"

struct tt_symbol_table {
	const struct tt_elf *elf;
	const uint8_t *entries;
	size_t count;
	struct tt_cursor strings;
};

struct tt_elf_symbol {
	uint64_t address, size;
	uint32_t name; /* An offset in the table's strings. */
	uint16_t section;
	uint8_t type;	 /* STT_* */
	uint8_t binding; /* STB_* */
};

/* The table of type SHT_SYMTAB or SHT_DYNSYM; empty if there is none. */
struct tt_symbol_table tt_symbol_table(struct tt_elf *elf, uint32_t type);
/* "" if the name is out of bounds. */
const char *tt_symbol_name(const struct tt_symbol_table *table, const struct tt_elf_symbol *symbol);

static inline size_t tt_symbol_size(const struct tt_elf *elf)
{
	return elf->word_size == 8 ? 24 : 16;
}

/* `index` is less than the table's count. */
static inline struct tt_elf_symbol tt_symbol_at(const struct tt_symbol_table *table, size_t index)
{
	size_t size = tt_symbol_size(table->elf);
	bool wide = table->elf->word_size == 8;
	struct tt_cursor entry = tt_cursor_over(table->entries + index * size, size);
	entry.swap = table->elf->swap;
	struct tt_elf_symbol symbol = {.name = tt_cursor_u32(&entry)};
	if (!wide) {
		symbol.address = tt_cursor_u32(&entry);
		symbol.size = tt_cursor_u32(&entry);
	}
	uint8_t info = tt_cursor_u8(&entry);
	symbol.type = info & 0xf;
	symbol.binding = info >> 4;
	tt_cursor_u8(&entry); /* st_other */
	symbol.section = tt_cursor_u16(&entry);
	if (wide) {
		symbol.address = tt_cursor_u64(&entry);
		symbol.size = tt_cursor_u64(&entry);
	}
	return symbol;
}
