/* The registers of a walk's steps. Only pc, sp and fp are carried along; any other is traced back
 * through the steps when a row asks for it, which is rare. */
#pragma once

#include "unwind/walk.h"

static inline struct tt_visit tt_walk_visit(const struct tt_walk *walk, const struct tt_step *step)
{
	return (struct tt_visit){walk->machine, walk->tid, step->site, step->pc, step->interrupted};
}

static inline bool tt_walk_read(const struct tt_walk *walk, uint64_t address, size_t size,
				uint64_t *value)
{
	return tt_window_read(&walk->windows[0], address, size, value) ||
	       tt_window_read(&walk->windows[1], address, size, value);
}

/* A register as the kernel sampled it. */
bool tt_sampled_register(const struct tt_walk *walk, unsigned reg, uint64_t *value);

/* Fills in the pc, sp, fp and slot of the last step's caller. Returns TT_WALK_GOES_ON if it can. */
enum tt_walk_end tt_apply_row(const struct tt_walk *walk, const struct tt_unwind_row *row,
			      struct tt_step *caller);
