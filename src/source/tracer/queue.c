#include "source/tracer/queue.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"

#define URGENT_SIZE (256 * TT_KIB)
#define FULL_SIZE (64 * TT_MIB)

struct tt_error *tt_queue_open(struct tt_queue *queue)
{
	*queue = (struct tt_queue){.lock = PTHREAD_MUTEX_INITIALIZER,
				   .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
	return queue->bell < 0 ? tt_error_system(errno, "cannot start sampling") : NULL;
}

static const char **text_of(struct tt_record *record)
{
	if (record->kind == TT_RECORD_MAPPING)
		return &record->mapping.path;
	return record->kind == TT_RECORD_NAME || record->kind == TT_RECORD_EXEC ? &record->name
										: NULL;
}

static bool append(tt_queued_bytes *bytes, struct tt_record *record)
{
	struct tt_cursor parts[3] = {tt_cursor_over(record, sizeof(*record))};
	const char **text = text_of(record);
	if (text)
		parts[1] = tt_cursor_over(*text, strlen(*text) + 1);
	if (record->kind == TT_RECORD_SAMPLE) {
		parts[1] = record->sample.registers;
		parts[2] = record->sample.stack;
	}
	size_t before = bytes->count;
	for (size_t i = 0; i < TT_COUNT(parts); i++) {
		if (!tt_vector_append(bytes, parts[i].at, tt_cursor_left(&parts[i]))) {
			bytes->count = before;
			return false;
		}
	}
	return true;
}

struct tt_error *tt_queue_put(struct tt_queue *queue, const struct tt_record *record)
{
	struct tt_record copy = *record;
	pthread_mutex_lock(&queue->lock);
	if (copy.kind == TT_RECORD_SAMPLE && queue->filling.count > FULL_SIZE)
		copy = (struct tt_record){.kind = TT_RECORD_LOST, .lost = 1};
	copy.time = copy.time ? copy.time : tt_now();
	bool appended = append(&queue->filling, &copy);
	/* A mapped file has to be opened before it is deleted. */
	bool ring = !queue->rung &&
		    (queue->filling.count > URGENT_SIZE || copy.kind == TT_RECORD_MAPPING);
	queue->rung |= ring;
	pthread_mutex_unlock(&queue->lock);
	if (ring)
		eventfd_write(queue->bell, 1);
	TT_TRY_ALLOC(appended);
	return NULL;
}

struct tt_error *tt_queue_drain(struct tt_queue *queue, const struct tt_sink *sink)
{
	eventfd_t rings;
	eventfd_read(queue->bell, &rings);
	pthread_mutex_lock(&queue->lock);
	tt_queued_bytes taken = queue->filling;
	queue->filling = queue->draining;
	queue->filling.count = 0;
	queue->draining = taken;
	queue->rung = false;
	pthread_mutex_unlock(&queue->lock);
	struct tt_cursor bytes = tt_cursor_over(taken.items, taken.count);
	for (const uint8_t *head; (head = tt_cursor_bytes(&bytes, sizeof(struct tt_record)));) {
		struct tt_record record;
		memcpy(&record, head, sizeof(record));
		const char **text = text_of(&record);
		if (text)
			*text = tt_cursor_string(&bytes);
		if (record.kind == TT_RECORD_SAMPLE) {
			struct tt_raw_sample *raw = &record.sample;
			raw->registers = tt_cursor_slice(&bytes, tt_cursor_left(&raw->registers));
			raw->stack = tt_cursor_slice(&bytes, tt_cursor_left(&raw->stack));
		}
		TT_TRY(sink->take(sink->context, &record));
	}
	return NULL;
}

void tt_queue_close(struct tt_queue *queue)
{
	tt_vector_free(&queue->filling);
	tt_vector_free(&queue->draining);
	tt_closep(&queue->bell);
}
