/* Where a recorder's records come from, and the stages that they pass on their way. */
#pragma once

#include <poll.h>

#include "source/record.h"
#include "source/request.h"

/* What the recorder knows when it asks a source or a stage to attend to its own business. */
struct tt_moment {
	uint64_t now;
	uint64_t drained_until; /* Every record from before this has been delivered. */
	uint64_t depth;	  /* The most bytes of stack that a sample has needed since the last. */
	uint64_t wake_at; /* Lower it to be visited again by then. */
};

struct tt_source;

struct tt_source_ops {
	/* Tells of what runs already, and starts sampling it. It may be NULL. */
	struct tt_error *(*start)(struct tt_source *source, const struct tt_sink *sink);
	/* Delivers what has arrived, in time order. */
	struct tt_error *(*drain)(struct tt_source *source, const struct tt_sink *sink);
	struct tt_error *(*visit)(struct tt_source *source, struct tt_moment *moment);
	/* Ends the sampling and delivers the rest. The program runs on, undisturbed. */
	struct tt_error *(*stop)(struct tt_source *source, const struct tt_sink *sink);
	void (*close)(struct tt_source *source);
};

/* The first member of each kind of source. */
struct tt_source {
	const struct tt_source_ops *ops;
	/* When one stirs, a drain is due. The last `doorbell_count` may be left unheard. */
	TT_VECTOR(struct pollfd) fds;
	size_t doorbell_count;
	uint32_t cpu_count;
	uint32_t stack_copy;
};

/* Takes records, and passes on those that it keeps or makes. All zeros is no stage. */
struct tt_stage {
	struct tt_sink sink;
	/* These take the sink's context. The first two may be NULL. */
	struct tt_error *(*visit)(void *context, struct tt_moment *moment);
	struct tt_error *(*finish)(void *context, uint64_t now);
	void (*close)(void *context);
	/* What comes next has forgotten the stacks on its shelves. It may be NULL. */
	struct tt_error *(*renew)(void *context);
};
