/* The rings of all CPUs, merged by time. */
#pragma once

#include "kernel/ring.h"
#include "source/doorbell.h"
#include "source/taps.h"

/* One CPU's ring. */
struct tt_lane {
	int cpu;
	int fd;
	struct tt_ring ring;
	struct tt_doorbell doorbell;
	uint64_t due;	  /* A drain delivers at least up to here. */
	uint64_t visible; /* It may deliver up to here. */
	size_t next_size; /* Of `next`; 0 when there is none. */
	struct tt_record next;
	const struct tt_tap *next_tap;
	uint64_t next_id;
	struct tt_map heard; /* From a thread and a tap to the identifier whose records count. */
};

struct tt_lanes {
	TT_VECTOR(struct tt_lane) all;
	const struct tt_taps *taps;
	/* A thread that was born during an attach may have both inherited taps and been given its
	 * own. */
	bool expects_doubles, saw_doubles;
	uint64_t last_sample_at;
	uint64_t lost; /* As far as the rings have told. */
};

/* Maps the largest rings that suit the request and that the kernel allows. */
struct tt_error *tt_lanes_open(struct tt_lanes *lanes, const struct tt_request *request,
			       double rate, struct tt_sizes *sizes);
void tt_lanes_close(struct tt_lanes *lanes);
/* Delivers what has arrived, in time order. */
struct tt_error *tt_lanes_drain(struct tt_lanes *lanes, const struct tt_sink *sink);
