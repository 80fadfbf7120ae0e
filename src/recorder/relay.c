#include "recorder/relay.h"

#include <linux/perf_event.h>

#define BATCH_SIZE (256 * TT_KIB)
/* The kernel's record has under 64 KiB, and our own structures add less than 2. */
#define LARGEST_ENTRY (66 * TT_KIB)
/* For fewer bytes of records, a thread costs more than it saves. */
#define FEWEST_BYTES TT_MIB

/* Followed by what the record points to. */
struct entry {
	size_t size;
	struct tt_record record;
};

static void take_batch(void *context, size_t slot)
{
	struct tt_relay *relay = context;
	struct tt_relay_batch *batch = &relay->batches[slot];
	struct tt_sink sink = relay->sink;
	struct tt_error *error = relay->error;
	const struct entry *entry;
	for (const uint8_t *at = batch->bytes, *end = at + batch->size; at < end && !error;
	     at += entry->size) {
		entry = (const void *)at;
		for (uintptr_t ahead = 1024; ahead < 1024 + 6 * 64; ahead += 64)
			__builtin_prefetch((const void *)((uintptr_t)at + ahead));
		error = sink.take(sink.context, &entry->record);
	}
	relay->error = error;
	batch->failed = error;
	batch->size = 0;
}

static inline void *keep(struct tt_relay_batch *batch, const void *bytes, size_t size)
{
	void *copy = memcpy(batch->bytes + batch->size, bytes, size);
	batch->size += (size + 7) & ~(size_t)7;
	return copy;
}

static inline void keep_cursor(struct tt_relay_batch *batch, struct tt_cursor *cursor)
{
	size_t size = tt_cursor_left(cursor);
	if (!size)
		return;
	cursor->at = keep(batch, cursor->at, size);
	cursor->end = cursor->at + size;
}

/* The length is bounded, as another program may be writing to the file. */
static const char *keep_text(struct tt_relay_batch *batch, const char *text)
{
	size_t length = strnlen(text, UINT16_MAX);
	char *copy = keep(batch, text, length + 1);
	copy[length] = '\0';
	return copy;
}

static void keep_sample(struct tt_relay *relay, struct tt_relay_batch *batch,
			struct tt_record *record)
{
	struct tt_raw_sample *sample = &record->sample;
	keep_cursor(batch, &sample->chain);
	keep_cursor(batch, &sample->registers);
	keep_cursor(batch, &sample->stack);
	keep_cursor(batch, &sample->counters);
	keep_cursor(batch, &sample->raw);
	keep_cursor(batch, &sample->branches);
	keep_cursor(batch, &sample->later_fields);
	if (!relay->attr || relay->attr_source != (uintptr_t)sample->attr)
		relay->attr = keep(batch, sample->attr, sizeof(*sample->attr));
	relay->attr_source = (uintptr_t)sample->attr;
	sample->attr = relay->attr;
}

static void hand_over(struct tt_relay *relay)
{
	relay->attr = NULL;
	tt_worker_hand_over(&relay->worker);
}

struct tt_error *tt_relay_pass(struct tt_relay *relay, const struct tt_record *record)
{
	if (TT_UNLIKELY(!relay->worker.work)) {
		relay->passed_directly += sizeof(*record);
		if (record->kind == TT_RECORD_SAMPLE)
			relay->passed_directly += tt_cursor_left(&record->sample.stack);
		if (relay->passed_directly >= FEWEST_BYTES)
			relay->worker = (struct tt_worker){take_batch, relay, TT_RELAY_BATCHES};
		return relay->sink.take(relay->sink.context, record);
	}
	struct tt_relay_batch *batch = &relay->batches[relay->worker.slot];
	if (TT_UNLIKELY(batch->failed))
		return tt_relay_drain(relay);
	batch->bytes = batch->bytes ?: malloc(BATCH_SIZE);
	TT_TRY_ALLOC(batch->bytes);
	size_t start = batch->size;
	struct entry *entry = (void *)(batch->bytes + start);
	entry->record = *record;
	batch->size += sizeof(*entry);
	if (record->kind == TT_RECORD_SAMPLE)
		keep_sample(relay, batch, &entry->record);
	else if (record->kind == TT_RECORD_MAPPING)
		entry->record.mapping.path = keep_text(batch, record->mapping.path);
	else if (record->kind == TT_RECORD_NAME || record->kind == TT_RECORD_EXEC)
		entry->record.name = keep_text(batch, record->name);
	entry->size = batch->size - start;
	if (batch->size > BATCH_SIZE - LARGEST_ENTRY)
		hand_over(relay);
	return NULL;
}

struct tt_error *tt_relay_drain(struct tt_relay *relay)
{
	if (relay->batches[relay->worker.slot].size)
		hand_over(relay);
	tt_worker_wait(&relay->worker);
	return TT_TAKE(relay->error);
}

void tt_relay_free(struct tt_relay *relay)
{
	tt_worker_stop(&relay->worker);
	tt_error_free(TT_TAKE(relay->error));
	for (size_t i = 0; i < TT_RELAY_BATCHES; i++) {
		free(relay->batches[i].bytes);
		relay->batches[i] = (struct tt_relay_batch){0};
	}
}
