/* Entering walks into a profile's tree of stacks. */
#pragma once

#include "profile/profile.h"
#include "unwind/walk.h"

struct tt_tree {
	struct tt_profile *profile;
	struct tt_sites *sites;
	TT_VECTOR(uint32_t) modules; /* By binary; 0 until one of its sites is in a stack. */
	uint32_t kernel_module;
};

/* The profile's frame for a site; TT_NONE when memory runs out. */
uint32_t tt_tree_frame(struct tt_tree *tree, uint32_t site_index);

/* These five return the innermost node, or TT_NONE when memory runs out. */

/* Either argument may be TT_NONE. */
uint32_t tt_tree_add_frame(struct tt_tree *tree, uint32_t parent, uint32_t frame);
/* Hangs `count` steps below `parent`, and sets each one's node. */
uint32_t tt_tree_add_steps(struct tt_tree *tree, uint32_t parent, struct tt_step *steps,
			   size_t count);
uint32_t tt_tree_add_kernel_frame(struct tt_tree *tree, uint32_t parent, uint64_t address);
/* Hangs the kernel's part of a sample below `parent`, and adds to `frame_count`. */
uint32_t tt_tree_add_kernel(struct tt_tree *tree, uint32_t parent,
			    const struct tt_raw_sample *sample, uint32_t *frame_count);
/* Hangs the innermost `count` frames of `node` below another parent. */
uint32_t tt_tree_graft(struct tt_tree *tree, uint32_t node, uint32_t count, uint32_t parent);

static inline uint32_t tt_tree_parent(const struct tt_tree *tree, uint32_t node)
{
	return tree->profile->stacks.items[node].parent;
}
