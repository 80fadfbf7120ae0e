/* Gives every frame of a profile its function, inlined calls and source line. */
#pragma once

#include "object/elf.h"
#include "process/kernel_map.h"
#include "profile/profile.h"

struct tt_naming {
	/* By module: the image that a recorder has held since the code ran, or NULL. Other modules
	 * are looked for at their paths, and used only if they are still the same build. */
	struct tt_elf *const *images;
	size_t image_count;
	tt_progress_fn *progress;
	void *progress_context;
	const char *kallsyms; /* NULL for the running kernel's. */
	/* For a recording from elsewhere, whose `images` are all that could be found. */
	const struct tt_elsewhere *elsewhere;
	const struct tt_kernel_map *kernel;
	bool recurs; /* These binaries will be named again, so what is unpacked is worth caching. */
};

/* A binary that is missing or malformed costs its own names and a warning in the profile.
 * Fails only when memory runs out. */
struct tt_error *tt_name_frames(struct tt_profile *profile, const struct tt_naming *naming);
