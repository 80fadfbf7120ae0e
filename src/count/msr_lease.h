/* Counter registers that are borrowed, and given back however the process ends. */
#pragma once

#include <stdatomic.h>

#include "base/vector.h"
#include "event/selector.h"

/* One counter. */
struct tt_lease {
	const struct tt_bank *bank;
	unsigned index;
	uint64_t select; /* As it is written, enabled. */
	bool shared;	 /* It counts for the node or cache `unit`. */
	uint64_t unit;

	uint64_t found_select, found_count;
	uint64_t start;		   /* The count from which it set out. */
	atomic_bool held;	   /* It is ours to restore. */
	atomic_bool added_control; /* So is its bit of the global control. */
};

/* The counters that one set has borrowed through one CPU. */
struct tt_tenancy {
	int cpu, handle;
	pid_t process; /* 0 until it is open. */
	TT_VECTOR(struct tt_lease) leases;
	struct tt_tenancy *next;
};

enum tt_lease_outcome {
	TT_LEASE_OK,
	TT_LEASE_READ_FAILED,
	TT_LEASE_WRITE_FAILED,
	TT_LEASE_IGNORED,  /* A write did not last. */
	TT_LEASE_TAKEN,	   /* Another has the counter. */
	TT_LEASE_SWITCHED, /* Another has cleared its bit of the global control. */
};

/* What became of an access. It needs no memory, as a signal handler may be waiting. */
struct tt_lease_result {
	enum tt_lease_outcome outcome;
	uint32_t address;
	int number; /* An errno. */
};

/* Takes over `handle` unless memory runs out. `limit` is the most leases that it will have. */
bool tt_tenancy_open(struct tt_tenancy *tenancy, int cpu, int handle, size_t limit);
/* Restores what is still ours. Accepts one that is all zeros. */
void tt_tenancy_close(struct tt_tenancy *tenancy);
/* Starts the counter that the first fields of `wanted` describe. */
struct tt_lease_result tt_lease_take(struct tt_tenancy *tenancy, const struct tt_lease *wanted,
				     struct tt_lease **out);
/* Fails unless the counter still runs as it was set up. */
struct tt_lease_result tt_lease_read(const struct tt_tenancy *tenancy, struct tt_lease *lease,
				     uint64_t *count);
/* Another CPU through which this process counts the same for the same unit, or -1. */
int tt_lease_find_twin(int cpu, const struct tt_lease *wanted);

static inline uint64_t tt_counter_mask(const struct tt_bank *bank)
{
	return UINT64_MAX >> (64 - bank->width);
}
