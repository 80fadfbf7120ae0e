/* Completes one thread's stacks that are deeper than the kernel's copy. The outermost frame that
 * the copy reaches is the junction. Its callers come from a look at the running thread's stack, or
 * else from other stacks through the same junction. docs/stacks.md gives the reasoning. */
#pragma once

#include "unwind/junctions.h"

struct tt_depths;

/* What was known about a junction's callers when its sample arrived. */
struct tt_evidence {
	struct tt_overlap overlap; /* For a later join. */
	uint64_t lag;		   /* From the sample to its look. */

	uint32_t node; /* The junction with its callers, or TT_NONE. */
	bool seen;     /* A look gave `node`. */

	bool unconfirmed; /* That look was late, and the first to show these callers. */
	bool doubtful;	  /* The callers changed around the sample's time. */
};

struct tt_depths *tt_depths_new(struct tt_tree *tree);
/* Samples that wait for their verdict keep it alive beyond their thread. */
struct tt_depths *tt_depths_share(struct tt_depths *depths);
void tt_depths_release(struct tt_depths *depths);

/* These three return false when memory runs out. */

/* Learns from a stack that is whole, or that a look completed, and whose nodes are set. */
TT_MUST_CHECK bool tt_depths_learn(struct tt_depths *depths, tt_steps *steps, uint64_t time);
/* For a walk that ended with TT_WALK_NEEDS_MEMORY. Its steps stay as they are. */
TT_MUST_CHECK bool tt_depths_investigate(struct tt_depths *depths, struct tt_walk *walk,
					 uint64_t time, struct tt_evidence *evidence);
/* An extra look, once tt_depths_probe_time has come. `walk` has the thread, but no sample. */
TT_MUST_CHECK bool tt_depths_probe(struct tt_depths *depths, struct tt_walk *walk);
/* 0 when no probe is wanted. */
uint64_t tt_depths_probe_time(const struct tt_depths *depths);

/* Until when samples should not wait for a batch to fill. */
uint64_t tt_depths_hurry_time(const struct tt_depths *depths);

/* The verdict, given what has been seen since. For TT_STACK_INFERRED, it sets `evidence->node`. */
enum tt_stack_quality tt_depths_judge(const struct tt_depths *depths, uint64_t time,
				      struct tt_evidence *evidence);
