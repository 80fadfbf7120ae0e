/* Makes every index valid in a profile that was read from untrusted bytes. */
#pragma once

#include "profile/profile.h"

/* The most locations that one frame may have. */
#define TT_INLINE_LIMIT 4096

struct tt_mending {
	uint64_t samples; /* That could be decoded. */
	uint64_t last_time;
	size_t unnamed_frames;
	bool changed; /* Something referred to what is not there. */
};

/* What refers to a lost item becomes "[unknown]", a cut stack or a frame with no locations. */
struct tt_error *tt_profile_mend(const char *path, struct tt_profile *profile,
				 struct tt_mending *mending);
