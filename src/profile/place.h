/* How an attached text refers to a frame, which has no name yet when the text is written. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "profile/profile.h"

/* Values whose keys start so are such texts. */
#define TT_PLACE_KEY_PREFIX "branch_"

struct tt_place_text {
	char text[256]; /* "MODULE+0xOFFSET" */
};

static inline void tt_place_of(const struct tt_profile *profile, uint32_t index,
			       struct tt_place_text *place)
{
	const struct tt_frame *frame = &profile->frames.items[index];
	const char *path = tt_profile_text(profile, profile->modules.items[frame->module].path);
	(void)snprintf(place->text, sizeof(place->text), "%.200s+0x%" PRIx64, basename(path),
		       frame->address);
}
