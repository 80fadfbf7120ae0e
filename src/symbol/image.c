#include "symbol/image.h"

#include <elf.h>

#include "object/debug_file.h"
#include "symbol/dwarf/sweep.h"
#include "symbol/plt.h"
#include "symbol/routines.h"

static bool has_dwarf(const struct tt_elf *elf)
{
	const struct tt_section *info = elf ? tt_elf_find_section(elf, ".debug_info") : NULL;
	return info && info->type != SHT_NOBITS;
}

void tt_image_open(struct tt_image *image, const struct tt_module_names *names,
		   struct tt_elf *binary)
{
	*image = (struct tt_image){binary, .tables = {tt_symbol_table(binary, SHT_DYNSYM),
						      {tt_symbol_table(binary, SHT_SYMTAB)},
						      .as_in_perf = names->elsewhere}};
	struct tt_symbol_table *full = image->tables.full;
	if (!has_dwarf(binary) || !full[0].count)
		image->debug = tt_debug_file_open(binary);
	if (!has_dwarf(binary) && !has_dwarf(image->debug)) {
		struct tt_elf *fetched = tt_debug_file_fetch(binary, names->servers);
		if (fetched) {
			tt_elf_close(image->debug);
			image->debug = fetched;
		}
	}
	if (image->debug) {
		/* Such a recording is named each time it is read. */
		image->debug->caches_sections = (names->elsewhere || names->recurs) &&
						tt_debug_file_is_packaged(image->debug);
		full[1] = tt_symbol_table(image->debug, SHT_SYMTAB);
	}
	if (!full[1].count && (image->embedded = tt_debug_file_open_embedded(binary)))
		full[2] = tt_symbol_table(image->embedded, SHT_SYMTAB);
}

void tt_image_close(struct tt_image *image)
{
	tt_elf_close(image->embedded);
	tt_elf_close(image->debug);
}

void tt_image_find_symbols(struct tt_image *image, struct tt_module_names *names)
{
	tt_sweep_symbols(&image->tables, names->hits, false);
	tt_name_plt_stubs(names, image->binary, &image->tables);
	tt_settle_uncovered(names, image->binary, &image->tables);
}

void tt_image_find_calls(struct tt_image *image, struct tt_module_names *names, const char *label)
{
	struct tt_elf *described = has_dwarf(image->binary) ? image->binary : image->debug;
	struct tt_dwarf dwarf = {0};
	if (has_dwarf(described)) {
		tt_dwarf_init(&dwarf, names, described, "");
		tt_sweep_dwarf(&dwarf, image->binary);
	}
	tt_settle_routines(names, label, false);
	tt_dwarf_free(&dwarf);
	tt_names_note_damage(names, image->binary);
	tt_names_note_damage(names, image->debug);
}
