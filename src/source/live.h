/* Samples of a running program, from one ring for each CPU. */
#pragma once

#include <poll.h>

#include "base/map.h"
#include "base/vector.h"
#include "kernel/ring.h"
#include "source/doorbell.h"
#include "source/gearbox.h"
#include "source/record.h"
#include "source/sizing.h"

struct tt_live_request {
	pid_t pid; /* Sampled from its next exec, with the threads and children that it gains. */
	bool lends_rings; /* Then `pid` is never sampled: see attach.h. */
	const char *event_name;
	struct perf_event_attr event; /* Which event, and its period. */
	double rate;		      /* Samples a second that one busy CPU will give. */
	uint64_t register_mask;
	uint32_t stack_copy; /* 0 chooses. */
};

struct tt_live_cpu {
	int number;
	int fd;
	int small_fd; /* The same event with a small copy, in the same ring; or -1. */
	struct tt_ring ring;
	struct tt_doorbell doorbell;
	uint64_t due;	  /* A drain delivers at least up to here. */
	uint64_t visible; /* It may deliver up to here. */
	size_t next_size; /* Of `next`; 0 when there is none. */
	struct tt_record next;
	struct tt_map event_of_thread; /* With attached threads: the event whose samples count. */
};

struct tt_attaching {
	pid_t pid; /* 0 once every thread is covered. */
	struct tt_map covered;
	unsigned sweeps, calm_sweeps;
};

struct tt_live {
	struct perf_event_attr attr; /* As the kernel accepted it. */
	struct tt_sizes sizes;
	struct tt_gearbox gearbox;
	uint64_t shift_again_at;
	uint64_t interval; /* Between two samples of a busy thread. */
	uint64_t last_sample_at;
	TT_VECTOR(struct tt_live_cpu) cpus;
	struct tt_attaching attaching;
	TT_VECTOR(int) attached; /* Further events that write to these rings. */
};

/* tt_live_close is due whether or not this fails. */
struct tt_error *tt_live_open(struct tt_live *live, const struct tt_live_request *request);
void tt_live_close(struct tt_live *live);
/* One ring for each of `cpus`, then one doorbell for each. */
void tt_live_poll_fds(const struct tt_live *live, struct pollfd *fds);
/* When to drain next even if no descriptor stirs; UINT64_MAX for no such time. */
uint64_t tt_live_next_visit(const struct tt_live *live, uint64_t now);
/* Delivers what has arrived, in time order. */
struct tt_error *tt_live_drain(struct tt_live *live, const struct tt_sink *sink);
/* Fits the copy to `depth`, the most bytes of stack that a sample has needed since the last call.
 */
void tt_live_adapt(struct tt_live *live, uint64_t depth, uint64_t now);
/* Ends the sampling. Returns how many records were lost in all, where the kernel can say: the
 * rings tell of a loss only when another record follows it. */
uint64_t tt_live_stop(struct tt_live *live);
