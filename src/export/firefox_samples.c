#include "export/firefox_samples.h"

bool tt_firefox_samples_add(struct tt_firefox_samples *samples,
			    const struct tt_firefox_sample *sample)
{
	if (!tt_vector_reserve(&samples->bytes, samples->bytes.count + (size_t)3 * TT_VARINT_MAX))
		return false;
	uint8_t *at = tt_put_varint(samples->bytes.items + samples->bytes.count, sample->stack);
	at = tt_put_varint(at, sample->time - samples->last.time);
	at = tt_put_varint(at, sample->weight ^ samples->last.weight);
	samples->bytes.count = (size_t)(at - samples->bytes.items);
	samples->last = *sample;
	samples->count++;
	return true;
}

/* In a heap with the earliest first, moves a reader down to its place. */
static void sink(struct tt_firefox_reader *heap, size_t count, size_t at)
{
	struct tt_firefox_reader moved = heap[at];
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].sample.time < heap[child].sample.time;
		if (moved.sample.time <= heap[child].sample.time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

bool tt_firefox_samples_merge(struct tt_firefox_samples *merged,
			      const struct tt_firefox_samples *parts, size_t count)
{
	TT_AUTO_FREE struct tt_firefox_reader *heap = calloc(count + 1, sizeof(*heap));
	if (!heap)
		return false;
	size_t left = 0;
	for (size_t i = 0; i < count; i++)
		if (parts[i].count) {
			heap[left] = tt_firefox_reader_of(&parts[i]);
			tt_firefox_read(&heap[left++]);
		}
	for (size_t i = left / 2; i--;)
		sink(heap, left, i);
	for (; left; sink(heap, left, 0)) {
		if (!tt_firefox_samples_add(merged, &heap->sample))
			return false;
		if (tt_cursor_left(&heap->bytes))
			tt_firefox_read(heap);
		else
			*heap = heap[--left];
	}
	return true;
}
