/* What a recording says about where and when it was made. */
#pragma once

#include "profile/profile.h"
#include "source/request.h"

/* `command` is used only if it is the request's target. */
struct tt_error *tt_origin_describe(struct tt_profile *profile, const struct tt_request *request,
				    char *const command[]);
/* Makes now the profile's time 0. */
void tt_origin_start_clock(struct tt_profile *profile);

/* NULL for what is not known. */
struct tt_machine_names {
	const char *host, *kernel_release, *architecture, *processor;
};

struct tt_error *tt_origin_name_machine(struct tt_profile *profile,
					const struct tt_machine_names *names);
/* Adds a word to the command. False when memory runs out. */
TT_MUST_CHECK bool tt_origin_add_word(struct tt_profile *profile, const char *text);
