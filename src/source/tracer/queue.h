/* Records on their way from the sampling thread to the recorder's, so that no stopped thread ever
 * waits for an unwind or a write. */
#pragma once

#include <pthread.h>

#include "base/vector.h"
#include "source/record.h"

typedef TT_VECTOR(uint8_t) tt_queued_bytes;

struct tt_queue {
	pthread_mutex_t lock;
	tt_queued_bytes filling, draining;
	int bell; /* Readable when a drain is urgent. */
	bool rung;
};

struct tt_error *tt_queue_open(struct tt_queue *queue);
/* Copies the record, and stamps it. A sample that finds the queue full is counted as lost. */
struct tt_error *tt_queue_put(struct tt_queue *queue, const struct tt_record *record);
struct tt_error *tt_queue_drain(struct tt_queue *queue, const struct tt_sink *sink);
void tt_queue_close(struct tt_queue *queue);
