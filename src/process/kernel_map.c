#include "process/kernel_map.h"

#include <stdio.h>

#include "base/strings.h"
#include "object/kallsyms.h"

#define KERNEL_PATH "[kernel.kallsyms]"

/* From "/lib/modules/…/snd-pcm.ko.xz" or "[snd_pcm]". */
static const char *module_name(struct tt_arena *text, const char *path)
{
	const char *file = path + tt_directory_length(path);
	file += *file == '[';
	char name[128];
	(void)snprintf(name, sizeof(name), "[%.*s]", (int)TT_MIN(strcspn(file, ".]"), 100), file);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return tt_arena_text(text, name, strlen(name));
}

bool tt_kernel_map_add(struct tt_kernel_map *map, const struct tt_raw_mapping *raw)
{
	uint64_t end = raw->start + TT_MIN(raw->length, UINT64_MAX - raw->start);
	if (tt_starts_with(raw->path, KERNEL_PATH)) {
		(void)snprintf(map->reference, sizeof(map->reference), "%s",
			       raw->path + strlen(KERNEL_PATH));
		map->build_id = raw->build_id;
		map->reference_address = raw->offset;
		return true;
	}
	/* The rest are a guest's kernel, and aliases of the kernel's entry code. */
	if (!raw->start || strstr(raw->path, "kernel.kallsyms") || !strchr("/[", raw->path[0]))
		return true;
	const char *name = module_name(&map->text, raw->path);
	struct tt_mapping mapping = {raw->start, end, raw->start, (uint32_t)map->names.count};
	return name && tt_vector_push(&map->names, name) && tt_space_map(&map->modules, mapping);
}

void tt_kernel_map_free(struct tt_kernel_map *map)
{
	tt_vector_free(&map->modules.mappings);
	tt_vector_free(&map->names);
	tt_arena_free(&map->text);
}

static bool align(const struct tt_kernel_map *map, struct tt_kernel_symbols *symbols)
{
	uint64_t address =
		map->reference_address ? tt_kallsyms_address(symbols->path, map->reference) : 0;
	symbols->shift = address ? address - map->reference_address : 0;
	return address;
}

static bool use_running_kernel(const struct tt_kernel_map *map,
			       const struct tt_elsewhere *elsewhere,
			       struct tt_kernel_symbols *symbols)
{
	*symbols = (struct tt_kernel_symbols){TT_KALLSYMS_PATH};
	if (!map->build_id.length)
		return tt_is_running_release(elsewhere) && align(map, symbols) && !symbols->shift;
	struct tt_build_id running = tt_kernel_build_id();
	return tt_is_recorded_build(&map->build_id, &running) && align(map, symbols);
}

bool tt_kernel_map_symbols(const struct tt_kernel_map *map, const struct tt_elsewhere *elsewhere,
			   struct tt_kernel_symbols *symbols)
{
	*symbols = (struct tt_kernel_symbols){.exact = true};
	(void)snprintf(symbols->path, sizeof(symbols->path), "%s/kallsyms", elsewhere->kcore_dir);
	if (*elsewhere->kcore_dir && align(map, symbols))
		return true;
	return use_running_kernel(map, elsewhere, symbols) ||
	       (tt_search_cache(elsewhere, &map->build_id, "kallsyms", symbols->path) &&
		align(map, symbols));
}
