/* Naming the hits of one module, whatever its kind. */
#pragma once

#include "object/elf.h"
#include "profile/profile.h"
#include "symbol/hits.h"

/* Gives every hit a call whose texts live in the arena, unless memory runs out. `held` may be
 * NULL. The profile is only read, so several modules can be named at once. */
void tt_name_module(struct tt_module_names *names, const struct tt_profile *profile,
		    const struct tt_module *module, struct tt_elf *held);
/* Opens the file at `path`, or the vDSO, provided that it is the build that was recorded. */
struct tt_error *tt_module_open_binary(const struct tt_module *module, const char *path,
				       struct tt_elf **out);
