/* Passes a file's records to a sink on a second thread, so that reading and unwinding overlap. */
#pragma once

#include "kernel/worker.h"
#include "source/record.h"

enum {
	TT_RELAY_BATCHES = 4
};

struct tt_relay_batch {
	uint8_t *bytes;
	size_t size;
	bool failed; /* The sink has failed, at this batch or before. */
};

/* Set the sink and zero the rest. */
struct tt_relay {
	struct tt_sink sink;
	struct tt_worker worker;
	struct tt_relay_batch batches[TT_RELAY_BATCHES];
	size_t passed_directly;		    /* In bytes. */
	const struct perf_event_attr *attr; /* The latest copy in this batch, and of what. */
	uintptr_t attr_source;
	struct tt_error *error; /* The sink's. */
};

/* The record has come from one of the kernel's. An error may be that of an earlier record. */
struct tt_error *tt_relay_pass(struct tt_relay *relay, const struct tt_record *record);
/* Returns once the sink has taken every record. Until then, what it uses is the other thread's. */
struct tt_error *tt_relay_drain(struct tt_relay *relay);
void tt_relay_free(struct tt_relay *relay);
