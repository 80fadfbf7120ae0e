#include "export/firefox_samples.h"

bool tt_firefox_samples_add(struct tt_firefox_samples *samples,
			    const struct tt_firefox_sample *sample)
{
	const uint64_t numbers[] = {sample->stack, sample->time - samples->last.time,
				    sample->weight ^ samples->last.weight};
#pragma GCC unroll 3
	for (size_t i = 0; i < TT_FIREFOX_FIELDS; i++) {
		__auto_type field = &samples->fields[i];
		if (!tt_vector_reserve(field, field->count + TT_VARINT_MAX))
			return false;
		uint8_t *start = field->items;
		field->count = (size_t)(tt_put_varint(start + field->count, numbers[i]) - start);
	}
	samples->last = *sample;
	samples->count++;
	return true;
}

struct reader {
	struct tt_cursor fields[TT_FIREFOX_FIELDS];
	struct tt_firefox_sample sample;
};

/* Moves to the next sample, which must exist. */
static void read_sample(struct reader *reader)
{
	reader->sample.stack = (uint32_t)tt_take_varint(&reader->fields[TT_FIREFOX_STACK]);
	reader->sample.time += tt_take_varint(&reader->fields[TT_FIREFOX_DELAY]);
	reader->sample.weight ^= tt_take_varint(&reader->fields[TT_FIREFOX_WEIGHT]);
}

/* In a heap with the earliest first, moves a reader down to its place. */
static void sink(struct reader **heap, size_t count, size_t at)
{
	struct reader *moved = heap[at];
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count &&
			 heap[child + 1]->sample.time < heap[child]->sample.time;
		if (moved->sample.time <= heap[child]->sample.time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

bool tt_firefox_samples_merge(struct tt_firefox_samples *merged,
			      const struct tt_firefox_samples *parts, size_t count)
{
	TT_AUTO_FREE struct reader *readers = calloc(count + 1, sizeof(*readers));
	TT_AUTO_FREE struct reader **heap = calloc(count + 1, sizeof(struct reader *));
	if (!readers || !heap)
		return false;
	size_t left = 0;
	for (size_t i = 0; i < count; i++) {
		if (!parts[i].count)
			continue;
		for (enum tt_firefox_field field = 0; field < TT_FIREFOX_FIELDS; field++)
			readers[i].fields[field] = tt_firefox_field(&parts[i], field);
		read_sample(heap[left++] = &readers[i]);
	}
	for (size_t i = left / 2; i--;)
		sink(heap, left, i);
	for (; left; sink(heap, left, 0)) {
		if (!tt_firefox_samples_add(merged, &heap[0]->sample))
			return false;
		if (tt_cursor_left(heap[0]->fields))
			read_sample(heap[0]);
		else
			heap[0] = heap[--left];
	}
	return true;
}

void tt_firefox_samples_free(struct tt_firefox_samples *samples)
{
	for (size_t i = 0; i < TT_FIREFOX_FIELDS; i++)
		tt_vector_free(&samples->fields[i]);
}
