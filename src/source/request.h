/* What to sample, and whom. */
#pragma once

#include "kernel/directory.h"
#include "kernel/files.h"
#include "kernel/perf.h"

/* An event on one PMU. */
struct tt_sampled_event {
	const char *name;
	/* Which event, its period or frequency, and the fields that it adds to a sample. A source
	 * adds what every sample needs, and leaves here what the kernel accepted. */
	struct perf_event_attr attr;
	tt_cpu_list cpus; /* Where it can be opened; empty means anywhere. */
	uint32_t index;	  /* In the profile's events; of its leader, for a follower. */
	bool follows;	  /* It is in the group of the event before, and is only read. */
	bool rests;	  /* A source keeps it stopped while this is set. See pacing.h. */
	double rate;	  /* Samples a second that the kernel gives for one busy CPU. */
	double wanted;	  /* Samples a second that the governor keeps; 0 when it is not governed. */
	bool joins;	  /* Sampled too, but scheduled with the group of the event before it. */
};

enum tt_target {
	TT_TARGET_COMMAND,   /* The first of `pids` from its next exec, with all that it starts. */
	TT_TARGET_PROCESSES, /* All of `pids`, which run already, with all that they start. */
	TT_TARGET_SYSTEM,
};

struct tt_request {
	TT_VECTOR(struct tt_sampled_event) events;
	enum tt_target target;
	tt_pids pids;
	bool off_cpu; /* Then the source tells of every switch. */
	bool thrifty; /* Samples are taken in batches, at the cost of a few deep stacks. */
	uint64_t register_mask;
	uint32_t stack_copy; /* 0 chooses. */
};
