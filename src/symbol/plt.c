/* Linkers order their stubs in different ways, so each stub is decoded: it jumps through a slot
 * of the global offset table, and the relocation of that slot names the target. */
#include "symbol/plt.h"

#include <elf.h>

#include "base/strings.h"

struct stub {
	struct tt_hit *hit;
	uint64_t start;
	const char *target;
	bool is_slot; /* The hit is no stub, but the slot itself. */
};

struct stubs {
	struct tt_module_names *names;
	struct tt_elf *elf;
	TT_VECTOR(struct stub) found;
	/* Both are lists of addresses whose `frame` is an index into `found`. */
	TT_VECTOR(struct tt_hit) slots, resolvers;
};

struct relocation {
	uint64_t slot, symbol, addend;
};

static struct relocation read_relocation(const struct tt_elf *elf, struct tt_cursor *table,
					 bool has_addend)
{
	struct relocation relocation = {.slot = tt_cursor_sized(table, elf->word_size)};
	relocation.symbol =
		tt_cursor_sized(table, elf->word_size) >> (elf->word_size == 8 ? 32 : 8);
	if (has_addend)
		relocation.addend = tt_cursor_sized(table, elf->word_size);
	return relocation;
}

static bool skip(struct tt_cursor *code, const char *bytes)
{
	size_t length = strlen(bytes);
	return tt_cursor_left(code) >= length && memcmp(code->at, bytes, length) == 0 &&
	       tt_cursor_bytes(code, length);
}

static uint64_t displacement(struct tt_cursor *code)
{
	return (uint64_t)(int64_t)(int32_t)tt_cursor_u32(code);
}

static uint64_t x86_64_slot(struct tt_elf *elf, struct tt_cursor code, uint64_t address)
{
	const uint8_t *start = code.at;
	bool marked = skip(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	if (marked && skip(&code, "\x68")) {	       /* push $index, the lazy half of a stub */
		struct tt_cursor table = tt_elf_section(elf, ".rela.plt").bytes;
		tt_cursor_bytes(&table, (uint64_t)tt_cursor_u32(&code) * 3 * elf->word_size);
		return read_relocation(elf, &table, true).slot;
	}
	if (skip(&code, "\x41\xbb")) /* mov $index, %r11d */
		tt_cursor_u32(&code);
	skip(&code, "\xf2");	      /* bnd */
	if (!skip(&code, "\xff\x25")) /* jmp *slot(%rip) */
		return 0;
	uint64_t distance = displacement(&code);
	return address + (uint64_t)(code.at - start) + distance;
}

static uint64_t i386_slot(struct tt_elf *elf, struct tt_cursor code)
{
	skip(&code, "\xf3\x0f\x1e\xfb"); /* endbr32 */
	if (skip(&code, "\xff\x25"))	 /* jmp *slot */
		return tt_cursor_u32(&code);
	if (!skip(&code, "\xff\xa3")) /* jmp *slot(%ebx) */
		return 0;
	uint64_t base = tt_elf_section(elf, ".got.plt").address;
	return (base ? base : tt_elf_section(elf, ".got").address) + displacement(&code);
}

static uint64_t arm64_slot(struct tt_cursor code, uint64_t address)
{
	code.swap = TT_HOST_BIG_ENDIAN;
	if (skip(&code, "\x5f\x24\x03\xd5")) /* bti c */
		address += 4;
	uint32_t adrp = tt_cursor_u32(&code), ldr = tt_cursor_u32(&code);
	/* adrp x16, page; ldr x17, [x16, offset] */
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	pages = (pages ^ 0x100000) - 0x100000;
	return ((address >> 12) + pages) << 12 | (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

/* The slot of the stub that starts at `address`; 0 if none does. */
static uint64_t slot_of(struct tt_elf *elf, uint64_t address)
{
	struct tt_cursor code = tt_elf_from(elf, address);
	switch (elf->machine) {
	case EM_X86_64:
		return x86_64_slot(elf, code, address);
	case EM_386:
		return i386_slot(elf, code);
	case EM_AARCH64:
		return arm64_slot(code, address);
	default:
		return 0;
	}
}

static void add_stub(struct stubs *stubs, struct stub stub, uint64_t slot_address)
{
	struct tt_hit slot = {slot_address, (uint32_t)stubs->found.count};
	if (slot.address)
		tt_names_check(stubs->names, tt_vector_push(&stubs->found, stub) &&
						     tt_vector_push(&stubs->slots, slot));
}

/* Stubs are 8, 16 or 24 bytes long, and section headers often do not say which. */
static void find_stub(struct stubs *stubs, const struct tt_section *section, struct tt_hit *hit)
{
	uint64_t offset = (hit->address - section->address) & ~UINT64_C(7);
	uint64_t reach = stubs->elf->machine == EM_AARCH64 ? 16 : 8;
	for (uint64_t back = 0; back <= TT_MIN(offset, reach); back += 8) {
		uint64_t start = section->address + offset - back;
		add_stub(stubs, (struct stub){hit, start}, slot_of(stubs->elf, start));
	}
}

static void read_targets(struct stubs *stubs, struct tt_section *section,
			 const struct tt_symbol_table *dynamic)
{
	struct tt_hits slots = {stubs->slots.items, stubs->slots.count};
	struct tt_cursor table = tt_elf_contents(stubs->elf, section, UINT64_MAX);
	while (tt_cursor_left(&table)) {
		struct relocation entry =
			read_relocation(stubs->elf, &table, section->type == SHT_RELA);
		tt_hits_each_in(slot, slots, entry.slot, entry.slot + 1) {
			if (entry.symbol && entry.symbol < dynamic->count) {
				struct tt_elf_symbol symbol = tt_symbol_at(dynamic, entry.symbol);
				stubs->found.items[slot->frame].target =
					tt_symbol_name(dynamic, &symbol);
			} else if (entry.addend) {
				struct tt_hit resolver = {entry.addend, slot->frame};
				tt_names_check(stubs->names,
					       tt_vector_push(&stubs->resolvers, resolver));
			}
		}
	}
}

/* A call to one of the binary's own ifuncs has no symbol, only the resolver's address. */
static void name_resolvers(struct stubs *stubs, const struct tt_symbol_tables *tables)
{
	struct tt_hits resolvers = {stubs->resolvers.items, stubs->resolvers.count};
	if (!resolvers.count)
		return;
	tt_hits_sort(resolvers);
	tt_sweep_symbols(tables, resolvers, true);
	tt_vector_each(resolver, &resolvers)
		if (resolver->symbol.start == resolver->address)
			stubs->found.items[resolver->frame].target = resolver->symbol.name;
}

static void name_stubs(struct stubs *stubs, const struct tt_symbol_tables *tables)
{
	tt_hits_sort((struct tt_hits){stubs->slots.items, stubs->slots.count});
	tt_vector_each(section, &stubs->elf->sections)
		if (section->type == SHT_RELA || section->type == SHT_REL)
			if (section->flags & SHF_ALLOC)
				read_targets(stubs, section, &tables->dynamic);
	name_resolvers(stubs, tables);
	const struct tt_hit *named = NULL;
	/* A hit's candidates come closest first. */
	tt_vector_each(stub, &stubs->found) {
		if (stub->hit == named || !stub->target || !*stub->target)
			continue;
		const char *name =
			tt_names_format(stubs->names, "%.*s%s", (int)strcspn(stub->target, "@"),
					stub->target, stub->is_slot ? "" : TT_PLT_SUFFIX);
		stub->hit->symbol = (struct tt_symbol){name, stub->start};
		named = stub->hit;
	}
}

void tt_name_plt_stubs(struct tt_module_names *names, struct tt_elf *binary,
		       const struct tt_symbol_tables *tables)
{
	static const char *const section_names[] = {".plt",  ".plt.sec", ".plt.got",
						    ".iplt", ".got",	 ".got.plt"};
	struct stubs stubs = {names, binary};
	for (size_t i = 0; i < TT_COUNT(section_names); i++) {
		const struct tt_section *section = tt_elf_find_section(binary, section_names[i]);
		if (!section)
			continue;
		tt_hits_each_in(hit, names->hits, section->address,
				section->address + section->size) {
			hit->unit = TT_NO_UNIT;
			if (tt_starts_with(section_names[i], ".got"))
				add_stub(&stubs, (struct stub){hit, hit->address, .is_slot = true},
					 hit->address);
			else
				find_stub(&stubs, section, hit);
		}
	}
	if (stubs.slots.count)
		name_stubs(&stubs, tables);
	tt_vector_free(&stubs.found);
	tt_vector_free(&stubs.slots);
	tt_vector_free(&stubs.resolvers);
}
