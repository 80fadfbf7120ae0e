#include "source/standby.h"

#include "base/map.h"

bool tt_standby_draw(struct tt_standby *standby, uint64_t events)
{
	standby->events += events;
	return standby->events <= events ||
	       tt_hash_u64(++standby->draws ^ standby->sample.time) % standby->events < events;
}

struct tt_error *tt_standby_keep(struct tt_standby *standby, const struct tt_record *sample)
{
	struct tt_record copy = *sample;
	struct tt_raw_sample *raw = &copy.sample;
	struct tt_cursor *parts[] = {&raw->chain,	&raw->registers, &raw->stack,
				     &raw->counters,	&raw->raw,	 &raw->branches,
				     &raw->later_fields};
	size_t size = 0;
	for (size_t i = 0; i < TT_COUNT(parts); i++)
		size += tt_cursor_left(parts[i]);
	TT_TRY_ALLOC(tt_vector_reserve(&standby->bytes, size));
	uint8_t *at = standby->bytes.items;
	for (size_t i = 0; i < TT_COUNT(parts); i++) {
		size = tt_cursor_left(parts[i]);
		if (!size)
			continue;
		*parts[i] = tt_cursor_over(memcpy(at, parts[i]->at, size), size);
		at += size;
	}
	standby->sample = copy;
	return NULL;
}

bool tt_standby_is_spoiled_by(const struct tt_standby *standby, const struct tt_record *record)
{
	const struct tt_record *sample = &standby->sample;
	if (sample->kind != TT_RECORD_SAMPLE)
		return false;
	switch (record->kind) {
	case TT_RECORD_EXEC:
		return record->pid == sample->pid;
	case TT_RECORD_FORK: /* Its ID is being used again. */
		return record->tid == sample->tid || record->tid == sample->pid;
	case TT_RECORD_MAPPING:
		return record->pid == sample->pid &&
		       sample->sample.ip - record->mapping.start < record->mapping.length;
	default:
		return false;
	}
}
