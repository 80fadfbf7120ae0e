/* Stacks that come as lists of addresses: the kernel's frame-pointer chains, and the processor's
 * records of calls. */
#pragma once

#include "unwind/tree.h"

enum {
	TT_LEAF_BATCH = 32
};
/* Stands for the node of a leaf that waits for tt_chains_add_leaves. */
#define TT_NODE_TO_COME (TT_NONE - 1)

struct tt_leaf {
	uint64_t address, offset;
	uint32_t binary;
	uint32_t node; /* Until it is entered: its parent, or TT_NODE_TO_COME for a root to choose.
			*/
	uint8_t quality;
};

struct tt_walked_call {
	uint64_t address;
	uint32_t node;
};

struct tt_last_walk {
	uint64_t layout;			/* The process, and the state of its mappings. */
	TT_VECTOR(struct tt_walked_call) steps; /* From the outermost. */
};

struct tt_chains {
	struct tt_tree *tree;
	struct tt_map callers; /* From the hash of a leaf's callers to their node and root. */
	struct tt_last_walk last_walks[16];
	/* The sample's addresses, leaf first. A caller's is its return address less one. */
	TT_VECTOR(uint64_t) addresses;
	size_t kernel_count;		  /* The rest are in user mode. */
	bool has_callers;		  /* They were asked for. */
	uint64_t short_count, bare_count; /* Samples whose chain ended early, or that had none. */
	struct tt_leaf leaves[TT_LEAF_BATCH];
	size_t leaf_count;
};

void tt_chains_free(struct tt_chains *chains);
/* Takes a sample's addresses, for the next two functions. False when memory runs out. */
TT_MUST_CHECK bool tt_chains_read(struct tt_chains *chains, const struct tt_raw_sample *sample);

/* These two return the innermost node, or TT_NONE when memory runs out. */
uint32_t tt_chains_add_user(struct tt_chains *chains, const struct tt_thread *thread,
			    uint8_t *quality);
uint32_t tt_chains_add_kernel(struct tt_chains *chains, uint32_t parent);
/* Gives the waiting leaves their nodes and qualities, and starts a new batch. It is due when the
 * batch is full, and before binaries may be unmapped. False when memory runs out. */
TT_MUST_CHECK bool tt_chains_add_leaves(struct tt_chains *chains);

/* Says why stacks are cut, and how to record whole ones. */
TT_MUST_CHECK bool tt_chains_warn(const struct tt_chains *chains);
