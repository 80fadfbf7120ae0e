/* One of an event's recent samples, kept whole so that it can be given a weight later. Each has a
 * chance in proportion to its events. */
#pragma once

#include "base/vector.h"
#include "source/record.h"

/* All zeros is empty. */
struct tt_standby {
	struct tt_record sample; /* Of kind TT_RECORD_OTHER while there is none. */
	TT_VECTOR(uint8_t) bytes;
	uint64_t events; /* From which it was drawn. Set it to 0 to start a new draw. */
	uint64_t draws;
	/* Its thread's, which has to wait: the sample means nothing once that has been told. */
	struct tt_record exit;
};

/* Counts its events, and returns whether the sample should take the place of the present one. */
bool tt_standby_draw(struct tt_standby *standby, uint64_t events);
struct tt_error *tt_standby_keep(struct tt_standby *standby, const struct tt_record *sample);
/* Whether the sample would be misread if it came after this record, which is no exit. */
bool tt_standby_is_spoiled_by(const struct tt_standby *standby, const struct tt_record *record);
