/* The part of a recording that becomes one file. Most recordings have just one. */
#pragma once

#include <errno.h>

#include "profile/file.h"
#include "recorder/pipeline.h"

struct tt_stretch {
	struct tt_profile *profile;
	struct tt_pipeline pipeline;
	struct tt_writer *writer; /* NULL when it is only watched, or is cut off. */
	bool survives_full_disk;  /* That then cuts it off, and is no failure. */
	bool cut_off;		  /* Its file, if it has one, takes no more. */
	uint64_t stored_samples, lost_samples;
};

static inline bool tt_means_full_disk(int number)
{
	return number == ENOSPC || number == EDQUOT;
}

/* `plan` has the events and the origin. The stretch takes over `writer`, also when this fails. */
struct tt_error *tt_stretch_open(struct tt_profile *plan, const struct tt_request *request,
				 struct tt_labeller *labeller, struct tt_writer *writer,
				 struct tt_stretch **out);
/* Tells a new stretch of the threads and mappings that the one before knows. */
struct tt_error *tt_stretch_succeed(struct tt_stretch *stretch, struct tt_stretch *before);
/* Stores the samples that need not wait beyond `settled_until`; UINT64_MAX ends all waiting. */
struct tt_error *tt_stretch_store(struct tt_stretch *stretch, uint64_t now, uint64_t settled_until);
/* Stores all that waits, and lets the tree of stacks start afresh within the same file. */
struct tt_error *tt_stretch_shed_stacks(struct tt_stretch *stretch, uint64_t now);
/* Names the frames, which can take a while, and finishes the file. Any thread may call this. */
struct tt_error *tt_stretch_finish(struct tt_stretch *stretch, tt_progress_fn *progress,
				   void *progress_context);
/* A named copy with the samples from about `since` on. The earlier ones are forgotten. */
struct tt_error *tt_stretch_glimpse(struct tt_stretch *stretch, uint64_t since,
				    struct tt_profile **out);
void tt_stretch_close(struct tt_stretch *stretch);
TT_DEFINE_CLEANUP(struct tt_stretch, tt_stretch_close)
