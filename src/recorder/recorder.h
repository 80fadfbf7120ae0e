/* What the ways of starting a recording share. */
#pragma once

#include "kernel/child.h"
#include "profile/file.h"
#include "recorder/pipeline.h"
#include "recorder/plan.h"

struct tt_recorder {
	struct tt_record_opts opts;
	struct tt_live_request request;
	struct tt_profile *profile;
	struct tt_labeller labeller;
	struct tt_pipeline pipeline;
	struct tt_writer *writer;
	struct tt_child child; /* Its pid is 0 when a program records itself. */
	struct tt_live live;
	/* The child's, then the rings', then the doorbells'. Without a child, the recording ends
	 * when the first one stirs. */
	TT_VECTOR(struct pollfd) fds;
	unsigned doorbell_budget; /* Of the doorbells, until the child is next attended. */
};

TT_DEFINE_CLEANUP(struct tt_recorder, tt_recorder_close)

/* Checks the options and opens the output. */
struct tt_error *tt_recorder_new(const struct tt_record_opts *opts, struct tt_recorder **out);
/* Opens the rings on the task in `request`. Time 0 of the profile is now. */
struct tt_error *tt_recorder_open_source(struct tt_recorder *recorder, char *const command[]);
