#include "source/sizing.h"

#include "source/gearbox.h"

#define SMALLEST_RING (64 * TT_KIB)
#define LARGEST_RING (8 * TT_MIB)
#define LARGEST_RECORD (64 * TT_KIB)
#define SMALLEST_RECORD (8 * TT_KIB)
/* What a sample holds beside the stack, but for a long kernel call chain. */
#define SAMPLE_FIELDS 512

/* In seconds: how long a ring should hold out while the recorder is kept from running. */
#define COMFORTABLE_STALL 0.030
#define TOLERABLE_STALL 0.012

/* Up to this rate the recorder wakes for every sample, to read deep stacks before they change.
 * Above it, it takes batches. */
#define PROMPT_RATE 2000
#define BATCH_TIME 0.016

bool tt_sizes_choose(double rate, size_t ring_limit, uint32_t stack_copy, struct tt_sizes *sizes)
{
	size_t record = stack_copy ? stack_copy + SAMPLE_FIELDS : LARGEST_RECORD;
	double comfortable = TT_MAX(rate * COMFORTABLE_STALL, 16) * (double)record;
	size_t ring = SMALLEST_RING;
	while ((double)ring < comfortable && ring * 2 <= TT_MIN(ring_limit, LARGEST_RING))
		ring *= 2;
	double needed = TT_MAX(rate * TOLERABLE_STALL, 4);
	while (!stack_copy && record > SMALLEST_RECORD && needed * (double)record > (double)ring)
		record /= 2;
	if (ring > ring_limit || ring < 2 * record)
		return false;
	double batch = TT_MAX(rate, PROMPT_RATE) * BATCH_TIME * (double)record;
	*sizes = (struct tt_sizes){
		.ring = ring,
		.follows_samples = rate <= PROMPT_RATE,
		.has_small_gear =
			!stack_copy && rate > PROMPT_RATE && record - SAMPLE_FIELDS > TT_SMALL_COPY,
		.stack_copy = (uint32_t)(record - SAMPLE_FIELDS) & ~7U,
		.watermark = (uint32_t)TT_MIN(batch, (double)ring * 3 / 8),
	};
	return true;
}

void tt_sizes_lengthen_batches(size_t ring_limit, struct tt_sizes *sizes)
{
	if (sizes->ring * 2 > TT_MIN(ring_limit, LARGEST_RING))
		return;
	/* What is left of the ring at a wake-up stays as much as it was. */
	sizes->watermark += (uint32_t)sizes->ring;
	sizes->ring *= 2;
}
