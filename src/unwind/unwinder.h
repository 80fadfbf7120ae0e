/* Turns raw samples into nodes of a profile's tree of stacks. */
#pragma once

#include "unwind/chain.h"
#include "unwind/deep.h"

/* How long to wait before settling a stack, so that later samples can testify about it. */
#define TT_SETTLING_TIME (300 * TT_MILLISECOND)

struct tt_unwinder {
	struct tt_tasks *tasks;
	struct tt_sites sites;
	struct tt_tree tree;
	struct tt_chains chains;	      /* For samples from elsewhere. */
	const struct tt_machine *machines[2]; /* For 32-bit and 64-bit code. */
	tt_steps spare_steps;
	TT_VECTOR(struct tt_trail *) probing;
	uint64_t hurry_until;
	uint64_t deepest; /* The most bytes of stack that a sample has needed; its owner resets it.
			   */
};

struct tt_unwound {
	uint32_t node;
	uint32_t own_frames;
	uint8_t quality;
	/* While the stack waits for its verdict: */
	struct tt_depths *depths;
	struct tt_evidence evidence;
};

/* The tasks must have been made with tt_unwinder_forget, and be freed first. */
void tt_unwinder_start(struct tt_unwinder *unwinder, struct tt_tasks *tasks,
		       struct tt_profile *profile);
void tt_unwinder_forget(void *thread_state);
/* Forgets every node that it knows. No stack may be waiting for its verdict. */
void tt_unwinder_forget_all(struct tt_unwinder *unwinder);
void tt_unwinder_free(struct tt_unwinder *unwinder);

struct tt_error *tt_unwind(struct tt_unwinder *unwinder, struct tt_thread *thread,
			   const struct tt_record *record, struct tt_unwound *stack);
/* Gives the stack its final node and quality. It is due once for each that tt_unwind made. */
struct tt_error *tt_unwinder_settle(struct tt_unwinder *unwinder, struct tt_unwound *stack,
				    uint64_t time);
/* Takes the extra looks at deep stacks that are due, and lowers `wake_at` if they need attention
 * before then.
 */
struct tt_error *tt_unwinder_probe(struct tt_unwinder *unwinder, uint64_t now, uint64_t *wake_at);
