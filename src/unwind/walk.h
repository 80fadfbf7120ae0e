/* The walk from a sample's registers out to its thread's first frame. */
#pragma once

#include "unwind/sites.h"

enum {
	TT_DEPTH_LIMIT = 1000000
};

struct tt_step {
	uint64_t pc, sp, fp;
	uint64_t slot; /* Where on the stack `pc` was read; 0 if it came from a register. */
	uint32_t site;
	/* For the owner of the walk. It is inherited from the guide's equal step, else TT_NONE. */
	uint32_t node;
	bool noted;
	bool interrupted; /* Otherwise pc is a return address. */
	uint8_t method;	  /* How the next step was found. */
};

typedef TT_VECTOR(struct tt_step) tt_steps;

struct tt_window {
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
};

enum tt_walk_end {
	TT_WALK_GOES_ON,
	TT_WALK_FIRST_FRAME,
	TT_WALK_NEEDS_MEMORY, /* The last step's caller lies beyond the windows. */
	TT_WALK_NO_UNWIND_INFO,
	TT_WALK_BAD_FRAME,
	TT_WALK_NO_BINARY,
	TT_WALK_NO_MEMORY,
};

struct tt_walk {
	struct tt_sites *sites;
	const struct tt_machine *machine;
	const struct tt_space *space;
	uint32_t tid;
	/* The sample's copy of the stack, and then what was read from the running process. */
	struct tt_window windows[2];
	/* The first step's registers, as perf lays them out. May be empty. */
	struct tt_cursor registers;
	uint64_t register_mask;
	/* An earlier walk in the same space. Where it matches, it saves the look-ups. */
	const tt_steps *guide;
	tt_steps steps; /* Leaf first. */
	bool lacks_fp;	/* The sample came without a frame pointer; 0 stands for it. */
	bool searched;	/* A caller was found by searching the stack. */
};

/* Makes the first step from the registers, and sets the first window's address. */
enum tt_walk_end tt_walk_start(struct tt_walk *walk);
/* Goes on from the last step as far as it can. */
enum tt_walk_end tt_walk_continue(struct tt_walk *walk);

/* Whether the call in the next step can have led to this one. Frames left over from an earlier call
 * lead on just as well as live ones, but to a caller that has since called something else. */
bool tt_walk_was_called_so(const struct tt_walk *walk, const struct tt_step *step);

static inline bool tt_window_read(const struct tt_window *window, uint64_t address, size_t size,
				  uint64_t *value)
{
	uint64_t offset = address - window->address;
	if (offset >= window->size || size > window->size - offset)
		return false;
	struct tt_cursor bytes = tt_cursor_over(window->bytes + offset, size);
	*value = tt_cursor_sized(&bytes, size);
	return !bytes.failed;
}
