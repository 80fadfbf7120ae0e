/* What starting a recording hands to the loop that runs it. */
#pragma once

#include "base/shortage.h"
#include "kernel/child.h"
#include "recorder/plan.h"
#include "recorder/rotation.h"
#include "source/source.h"
#include "source/targets.h"

/* In the order in which a record passes them. */
enum {
	TT_STAGE_PACING,
	TT_STAGE_WAITS,
	TT_STAGE_COUNT
};

/* What the loop waits on, before the source's descriptors. */
enum {
	TT_WAIT_STOP = TT_CHILD_POLL_COUNT,
	TT_WAIT_SOURCE
};

/* New stacks never stop coming, so a long recording drops those that its file has, once the tree is
 * both this large and this old. */
struct tt_shedding {
	size_t nodes;
	uint64_t age;
};

struct tt_recorder {
	struct tt_record_opts opts;
	struct tt_request request;
	struct tt_profile *plan; /* The events and the origin, from which each stretch starts. */
	struct tt_labeller labeller;
	struct tt_writer *writer; /* Until the first stretch takes it. */
	struct tt_stretch *stretch;
	struct tt_rotation rotation;
	struct tt_shedding shedding;
	uint64_t started_at, rotate_at, watch_at, shed_at;
	uint64_t retry_at;	   /* When to try for a new file, while the disk is full. */
	struct tt_child child;	   /* Its pid is 0 when there is no command. */
	struct tt_targets targets; /* Those whose end also ends the recording. */
	struct tt_source *source;
	struct tt_stage stages[TT_STAGE_COUNT];
	struct tt_sink sink; /* Of the first stage that is in use, or else of the pipeline. */
	int stop_fd;
	TT_VECTOR(struct pollfd) fds;
	unsigned doorbell_budget; /* Of the doorbells, until the child is next attended. */
	bool over;
	struct tt_shortage_mark shortages; /* Those up to here have been warned of. */
	struct tt_error *setback; /* Why no next file could begin. The present one is finished. */
	struct tt_error *refusal; /* Of perf events, where another source stands in. */
};

TT_DEFINE_CLEANUP(struct tt_recorder, tt_recorder_close)

/* Checks the options and opens the output. */
struct tt_error *tt_recorder_new(const struct tt_record_opts *opts, struct tt_recorder **out);
/* For a recording of several stretches: delivers to whichever is the present one. */
struct tt_sink tt_recorder_current_sink(struct tt_recorder *recorder);
/* Starts sampling the request's target. Time 0 of the profile is now. */
struct tt_error *tt_recorder_open_source(struct tt_recorder *recorder, char *const command[]);

/* These rotate the files, shed stacks and show the watcher, each when its time comes. */
struct tt_error *tt_recorder_start_schedule(struct tt_recorder *recorder);
struct tt_error *tt_recorder_keep_schedule(struct tt_recorder *recorder, struct tt_moment *moment);
struct tt_error *tt_recorder_show_watcher(struct tt_recorder *recorder, uint64_t now);
/* Adds to the present stretch the warnings that each must carry for itself. */
struct tt_error *tt_recorder_warn(struct tt_recorder *recorder);
