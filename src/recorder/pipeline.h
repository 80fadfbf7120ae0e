/* Builds a profile from any source's records. */
#pragma once

#include "process/elsewhere.h"
#include "profile/samples.h"
#include "recorder/labels.h"
#include "recorder/values.h"
#include "unwind/unwinder.h"

struct tt_waiting_sample {
	uint64_t time, weight;
	uint32_t thread, event, cpu;
	bool kernel;
	struct tt_unwound stack;
	uint32_t value_count;
};

struct tt_pipeline {
	struct tt_profile *profile;
	struct tt_labeller *labeller; /* NULL for records from elsewhere. */
	struct tt_values values;
	struct tt_tasks tasks;
	struct tt_unwinder unwinder;
	/* A sample behind one whose stack is not settled waits too, to keep the order. */
	TT_VECTOR(struct tt_waiting_sample) waiting;
	tt_attachments attachments; /* Of those samples, in turn. */
	struct tt_sample_encoder encoder;
};

/* The profile has its events and its origin. It and the labeller stay the caller's. */
void tt_pipeline_start(struct tt_pipeline *pipeline, struct tt_profile *profile,
		       struct tt_labeller *labeller);
/* The same for records whose processes are not this machine's. `elsewhere` stays the caller's,
 * and may be filled in until the first mapping or sample. */
void tt_pipeline_start_elsewhere(struct tt_pipeline *pipeline, struct tt_profile *profile,
				 const struct tt_elsewhere *elsewhere);
/* Prepares for the values that these events' samples carry. Call it before the first record. */
struct tt_error *tt_pipeline_expect(struct tt_pipeline *pipeline, const struct tt_request *request);
void tt_pipeline_free(struct tt_pipeline *pipeline);
struct tt_sink tt_pipeline_sink(struct tt_pipeline *pipeline);
/* Moves into the profile the samples that need not wait beyond `now`. UINT64_MAX ends all waiting.
 */
struct tt_error *tt_pipeline_flush(struct tt_pipeline *pipeline, uint64_t now);
/* Names the frames that have no name yet, and can take more records afterwards. */
struct tt_error *tt_pipeline_name_so_far(struct tt_pipeline *pipeline);
/* Names the frames, from the binaries as they were when they ran. It is the last call. */
struct tt_error *tt_pipeline_name(struct tt_pipeline *pipeline, tt_progress_fn *progress,
				  void *progress_context);
