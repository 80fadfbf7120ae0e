#include "unwind/tree.h"

#include <linux/perf_event.h>

#include "object/kallsyms.h"

static uint32_t add_module(struct tt_profile *profile, struct tt_module module, const char *path)
{
	module.path = tt_profile_string(profile, path);
	if (module.path == TT_NONE || !tt_vector_push(&profile->modules, module))
		return TT_NONE;
	return (uint32_t)profile->modules.count - 1;
}

static uint32_t add_binary(struct tt_profile *profile, struct tt_binary *binary)
{
	struct tt_module module = {.build_id = binary->build_id};
	if (binary->kind == TT_BINARY_ANONYMOUS) {
		module.kind = TT_MODULE_JIT;
		binary->used = true;
		uint32_t index = add_module(profile, module, binary->path);
		return index == TT_NONE || !binary->jit ||
				       tt_jit_describe(binary->jit, profile, index)
			       ? index
			       : TT_NONE;
	}
	module.kind = binary->kind == TT_BINARY_VDSO ? TT_MODULE_VDSO : TT_MODULE_FILE;
	module.owner = tt_binary_author(binary);
	if (binary->hold.elf) {
		module.file_size = binary->hold.elf->size;
		module.modified = binary->hold.elf->modified;
	}
	return add_module(profile, module, binary->path);
}

static uint32_t module_of(struct tt_tree *tree, uint32_t binary)
{
	if (binary == TT_NONE)
		return 0;
	if (!tt_vector_extend(&tree->modules, (size_t)binary + 1))
		return TT_NONE;
	if (tree->modules.items[binary])
		return tree->modules.items[binary];
	if (tree->sites->binaries->elsewhere)
		tt_binaries_use(tree->sites->binaries, binary, 0, 0, 0);
	uint32_t module = add_binary(tree->profile, &tree->sites->binaries->all.items[binary]);
	if (module != TT_NONE)
		tree->modules.items[binary] = module;
	return module;
}

uint32_t tt_tree_frame(struct tt_tree *tree, uint32_t site_index)
{
	struct tt_site *site = &tree->sites->all.items[site_index];
	if (TT_LIKELY(site->frame != TT_NONE))
		return site->frame;
	/* Sites are distinct, so there is no equal frame to look for. */
	struct tt_frame frame = {.address = site->offset, .module = module_of(tree, site->binary)};
	if (frame.module == TT_NONE)
		return TT_NONE;
	struct tt_jit *jit =
		site->binary == TT_NONE ? NULL : tree->sites->binaries->all.items[site->binary].jit;
	if ((!jit || tt_jit_note_hit(jit, frame.address)) &&
	    tt_vector_push(&tree->profile->frames, frame))
		site->frame = (uint32_t)tree->profile->frames.count - 1;
	return site->frame;
}

uint32_t tt_tree_add_frame(struct tt_tree *tree, uint32_t parent, uint32_t frame)
{
	return parent == TT_NONE || frame == TT_NONE
		       ? TT_NONE
		       : tt_profile_stack(tree->profile, parent, frame);
}

uint32_t tt_tree_add_steps(struct tt_tree *tree, uint32_t parent, struct tt_step *steps,
			   size_t count)
{
	while (count--) {
		struct tt_step *step = &steps[count];
		if (step->node == TT_NONE || tt_tree_parent(tree, step->node) != parent) {
			step->node =
				tt_tree_add_frame(tree, parent, tt_tree_frame(tree, step->site));
			step->noted = false;
		}
		parent = step->node;
		if (parent == TT_NONE)
			break;
	}
	return parent;
}

uint32_t tt_tree_add_kernel_frame(struct tt_tree *tree, uint32_t parent, uint64_t address)
{
	if (TT_UNLIKELY(!tree->kernel_module)) {
		const struct tt_binaries *binaries = tree->sites->binaries;
		struct tt_module kernel = {
			.kind = TT_MODULE_KERNEL,
			.build_id = binaries->elsewhere ? binaries->kernel.build_id : tt_boot_id()};
		uint32_t module = add_module(tree->profile, kernel, "[kernel]");
		if (module == TT_NONE)
			return TT_NONE;
		tree->kernel_module = module;
	}
	return tt_tree_add_frame(tree, parent,
				 tt_profile_frame(tree->profile, tree->kernel_module, address));
}

uint32_t tt_tree_add_kernel(struct tt_tree *tree, uint32_t parent,
			    const struct tt_raw_sample *sample, uint32_t *frame_count)
{
	uint64_t addresses[1024];
	addresses[0] = sample->ip;
	size_t count = 0;
	struct tt_cursor chain = sample->chain;
	while (tt_cursor_left(&chain) && count < TT_COUNT(addresses)) {
		uint64_t address = tt_cursor_u64(&chain);
		if (address == PERF_CONTEXT_USER)
			break;
		if (address < PERF_CONTEXT_MAX) {
			addresses[count] = address - (count > 0);
			count++;
		}
	}
	count = TT_MAX(count, 1);
	*frame_count += (uint32_t)count;
	while (count--)
		parent = tt_tree_add_kernel_frame(tree, parent, addresses[count]);
	return parent;
}

uint32_t tt_tree_graft(struct tt_tree *tree, uint32_t node, uint32_t count, uint32_t parent)
{
	TT_AUTO_FREE uint32_t *frames = reallocarray(NULL, count, sizeof(*frames));
	if (!frames)
		return TT_NONE;
	for (uint32_t i = 0; i < count; i++, node = tt_tree_parent(tree, node))
		frames[i] = tree->profile->stacks.items[node].frame;
	while (count--)
		parent = tt_tree_add_frame(tree, parent, frames[count]);
	return parent;
}
