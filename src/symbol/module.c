#include "symbol/module.h"

#include "object/debug_file.h"
#include "object/kallsyms.h"
#include "symbol/image.h"
#include "symbol/kernel.h"
#include "symbol/routines.h"
#include "symbol/runtime.h"

static bool is_same_build(struct tt_elf *elf, const void *context)
{
	const struct tt_module *module = context;
	if (module->build_id.length || module->kind == TT_MODULE_VDSO)
		return tt_build_id_equal(&module->build_id, &elf->build_id);
	return module->file_size == elf->size && module->modified == elf->modified;
}

struct tt_error *tt_module_open_binary(const struct tt_module *module, const char *path,
				       struct tt_elf **out)
{
	TT_CLEANUP(tt_elf_closep) struct tt_elf *elf = NULL;
	TT_TRY(module->kind == TT_MODULE_VDSO
		       ? tt_elf_open_vdso(&elf)
		       : tt_elf_open_path(tt_path_by(module->owner, path), &elf));
	if (!is_same_build(elf, module))
		return tt_error_remedied(
			tt_errorf(TT_ERR_MALFORMED, "%s is not the build that was recorded", path),
			"put that build back, or record again");
	*out = TT_TAKE(elf);
	return NULL;
}

/* From file offsets to the addresses that symbols and debug information use. */
static void convert_offsets(struct tt_module_names *names, struct tt_elf *binary)
{
	struct tt_hits *hits = &names->hits;
	size_t kept = 0;
	for (size_t i = 0; i < hits->count; i++) {
		struct tt_hit hit = hits->items[i];
		if (!tt_elf_address_of(binary, hit.address, &hit.address))
			continue;
		hits->items[i] = hits->items[kept];
		hits->items[kept++] = hit;
	}
	hits->count = kept;
}

static void name_from_image(struct tt_module_names *names, struct tt_elf *binary, const char *label)
{
	TT_CLEANUP(tt_image_close) struct tt_image image;
	tt_image_open(&image, names, binary);
	tt_image_find_symbols(&image, names);
	tt_image_find_calls(&image, names, label);
}

/* For hits whose function's start cannot be known. */
static void settle_by_address(struct tt_module_names *names, const char *label, bool verbatim)
{
	tt_vector_each(hit, &names->hits)
		if (!hit->symbol.name)
			hit->symbol.start = hit->address;
	tt_settle_routines(names, label, verbatim);
}

static void name_file(struct tt_module_names *names, const struct tt_module *module,
		      const char *path, struct tt_elf *binary)
{
	const char *label = path + tt_directory_length(path);
	TT_CLEANUP(tt_elf_closep) struct tt_elf *opened = NULL;
	if (!binary && !names->elsewhere) {
		struct tt_error *error = tt_module_open_binary(module, path, &opened);
		if (error)
			opened = tt_debuginfod_fetch(names->servers, TT_REMOTE_EXECUTABLE,
						     &module->build_id, is_same_build, module);
		if (opened)
			tt_error_free(error);
		else
			tt_names_trouble(names, TT_NO_NAMES, error);
		binary = opened;
	}
	struct tt_hits all = names->hits;
	size_t loaded = 0;
	if (binary) {
		convert_offsets(names, binary);
		loaded = names->hits.count;
		/* A stray frame pointer in a chain can give any address in a mapping. */
		binary->damaged |= loaded < all.count && (!names->elsewhere || !loaded);
		tt_names_note_damage(names, binary);
	}
	if (loaded) {
		tt_hits_sort(names->hits);
		name_from_image(names, binary, label);
		tt_elf_drop_pages(binary);
	}
	names->hits = (struct tt_hits){all.items + loaded, all.count - loaded};
	settle_by_address(names, label, false);
	names->hits = all;
}

static void name_all(struct tt_module_names *names, const char *name)
{
	tt_vector_each(hit, &names->hits)
		hit->symbol.name = name;
	tt_settle_routines(names, "", true);
}

static void name_kernel_code(struct tt_module_names *names, const struct tt_module *module)
{
	struct tt_build_id boot = tt_boot_id();
	bool same_boot = boot.length && tt_build_id_equal(&boot, &module->build_id);
	if (!same_boot)
		tt_names_trouble(
			names, TT_NO_NAMES,
			tt_errorf(TT_ERR_UNSUPPORTED,
				  "it was recorded on another machine or before the last boot"));
	tt_name_kernel(names, same_boot ? names->kallsyms : NULL);
}

/* Address 0 stands for time that is known only to have been the kernel's. */
static void name_kernel(struct tt_module_names *names, const struct tt_module *module)
{
	struct tt_hits all = names->hits;
	tt_hits_sort(all);
	size_t placeless = !all.items[0].address;
	names->hits.count = placeless;
	name_all(names, "[kernel]");
	names->hits = (struct tt_hits){all.items + placeless, all.count - placeless};
	if (names->hits.count && names->elsewhere)
		tt_name_kernel_elsewhere(names);
	else if (names->hits.count)
		name_kernel_code(names, module);
	names->hits = all;
}

void tt_name_module(struct tt_module_names *names, const struct tt_profile *profile,
		    const struct tt_module *module, struct tt_elf *held)
{
	switch (module->kind) {
	case TT_MODULE_FILE:
	case TT_MODULE_VDSO:
		name_file(names, module, tt_profile_text(profile, module->path), held);
		break;
	case TT_MODULE_JIT:
		tt_hits_sort(names->hits);
		tt_names_trouble(
			names, TT_NO_NAMES,
			tt_sweep_jit(names, tt_profile_text(profile, module->map_path), module));
		settle_by_address(names, "[jit]", true);
		break;
	case TT_MODULE_KERNEL:
		name_kernel(names, module);
		break;
	default:
		name_all(names, "[unknown]");
	}
}
