#include "profile/samples.h"

#include "profile/varint.h"

/* An entry starts with one of these. Its range says what follows, so any escape can be skipped. */
enum code {
	ESCAPE_USER,
	ESCAPE_KERNEL,

	FIRST_WITH_NUMBER = 8,
	ESCAPE_THREAD = FIRST_WITH_NUMBER,
	ESCAPE_CPU,
	ESCAPE_EVENT,
	ESCAPE_WEIGHT,
	ESCAPE_QUALITY,
	ESCAPE_OWN_FRAMES,
	ESCAPE_TIME,

	FIRST_WITH_BYTES = 32,
	ESCAPE_VALUES = FIRST_WITH_BYTES,

	SAMPLE_SAME_STACK = 63,
	SAMPLE_OTHER_STACK, /* And all above it. */
};

/* Bounds what one damaged chunk can cost. */
#define BLOCK_SIZE (64 * TT_KIB)
/* Every escape once, and the sample. */
#define SAMPLE_MAX_SIZE (12 * (1 + TT_VARINT_MAX))

/* Precedes each block in an encoder's `entries`. */
struct block_prefix {
	size_t size;
	struct tt_sample_totals totals;
};

static void start_stream(struct tt_sample_entry *sample, struct tt_stream_memory *memory)
{
	*sample = (struct tt_sample_entry){.cpu = TT_NONE};
	*memory = (struct tt_stream_memory){0};
	memset(memory->cpus, 0xff, sizeof(memory->cpus));
}

static uint32_t *remembered_cpu(struct tt_stream_memory *memory, uint32_t thread)
{
	return &memory->cpus[thread % TT_COUNT(memory->cpus)];
}

static void end_block(struct tt_sample_encoder *encoder)
{
	if (!encoder->block_totals.count)
		return;
	struct block_prefix prefix = {encoder->entries.count - encoder->block_start -
					      sizeof(prefix),
				      encoder->block_totals};
	memcpy(encoder->entries.items + encoder->block_start, &prefix, sizeof(prefix));
	encoder->block_start = encoder->entries.count;
	encoder->block_totals = (struct tt_sample_totals){0};
}

static uint8_t *put_change(uint8_t *at, enum code escape, uint64_t old, uint64_t new)
{
	if (TT_LIKELY(old == new))
		return at;
	*at++ = (uint8_t)escape;
	return tt_put_varint(at, new);
}

static uint8_t *put_escapes(uint8_t *at, struct tt_sample_encoder *encoder,
			    const struct tt_sample_entry *sample)
{
	const struct tt_sample_entry *last = &encoder->last;
	uint32_t *cpu = remembered_cpu(&encoder->memory, sample->thread);
	at = put_change(at, ESCAPE_THREAD, last->thread, sample->thread);
	at = put_change(at, ESCAPE_CPU, *cpu + 1, sample->cpu + 1);
	*cpu = sample->cpu;
	at = put_change(at, ESCAPE_EVENT, last->event, sample->event);
	at = put_change(at, ESCAPE_WEIGHT, last->weight, sample->weight);
	at = put_change(at, ESCAPE_QUALITY, last->quality, sample->quality);
	at = put_change(at, ESCAPE_OWN_FRAMES, 0, sample->own_frames);
	if (sample->kernel != last->kernel)
		*at++ = sample->kernel ? ESCAPE_KERNEL : ESCAPE_USER;
	return at;
}

static uint8_t *put_values(uint8_t *at, const struct tt_attachment *values, size_t count)
{
	/* The length comes first, so the values are written further on and then moved up. */
	uint8_t *start = at + 1 + TT_VARINT_MAX;
	uint8_t *end = tt_put_varint(start, count);
	for (size_t i = 0; i < count; i++)
		end = tt_put_varint(tt_put_varint(end, values[i].key), values[i].value);
	size_t length = (size_t)(end - start);
	*at++ = ESCAPE_VALUES;
	at = tt_put_varint(at, length);
	memmove(at, start, length);
	return at + length;
}

bool tt_sample_encode(struct tt_sample_encoder *encoder, const struct tt_sample_entry *sample,
		      const struct tt_attachment *values, size_t value_count)
{
	size_t room =
		sizeof(struct block_prefix) + SAMPLE_MAX_SIZE + value_count * 2 * TT_VARINT_MAX;
	if (value_count > TT_VALUE_LIMIT ||
	    !tt_vector_reserve(&encoder->entries, encoder->entries.count + room))
		return false;
	struct tt_stream_memory *memory = &encoder->memory;
	if (!encoder->block_totals.count) {
		encoder->entries.count += sizeof(struct block_prefix);
		start_stream(&encoder->last, memory);
	}

	uint8_t *at = put_escapes(encoder->entries.items + encoder->entries.count, encoder, sample);
	uint64_t microseconds = sample->time / TT_MICROSECOND;
	if (microseconds < memory->microseconds) {
		at = put_change(at, ESCAPE_TIME, memory->microseconds, microseconds);
		memory->microseconds = microseconds;
	}
	if (value_count)
		at = put_values(at, values, value_count);
	if (sample->stack == encoder->last.stack)
		*at++ = SAMPLE_SAME_STACK;
	else
		at = tt_put_varint(at, SAMPLE_OTHER_STACK +
					       tt_rising_code(&memory->next_stack, sample->stack));
	at = tt_put_varint(at, microseconds - memory->microseconds);

	memory->microseconds = microseconds;
	encoder->last = *sample;
	tt_sample_totals_add(&encoder->block_totals, sample);
	encoder->entries.count = (size_t)(at - encoder->entries.items);
	if (encoder->entries.count - encoder->block_start >= BLOCK_SIZE)
		end_block(encoder);
	return true;
}

bool tt_sample_encoder_store(struct tt_sample_encoder *encoder, struct tt_profile *profile)
{
	end_block(encoder);
	size_t size = encoder->entries.count;
	encoder->entries.count = encoder->block_start = 0;
	struct block_prefix prefix;
	for (size_t at = 0; at < size; at += sizeof(prefix) + prefix.size) {
		memcpy(&prefix, encoder->entries.items + at, sizeof(prefix));
		if (!tt_sample_block_add(profile, encoder->entries.items + at + sizeof(prefix),
					 prefix.size, &prefix.totals))
			return false;
	}
	return true;
}

bool tt_sample_block_add(struct tt_profile *profile, const uint8_t *entries, size_t size,
			 const struct tt_sample_totals *totals)
{
	if (!tt_vector_reserve(&profile->blocks, profile->blocks.count + 1))
		return false;
	uint8_t *copy = malloc(size);
	if (!copy)
		return false;
	profile->blocks.items[profile->blocks.count++] =
		(struct tt_sample_block){memcpy(copy, entries, size), size, *totals};
	return true;
}

struct tt_sample_decoder tt_sample_decoder_start(const struct tt_profile *profile)
{
	return (struct tt_sample_decoder){.profile = profile};
}

static void enter_block(struct tt_sample_decoder *decoder, const struct tt_sample_block *block)
{
	decoder->entries = tt_cursor_over(block->entries, block->size);
	start_stream(&decoder->sample, &decoder->memory);
}

struct tt_sample_decoder tt_sample_decoder_over(const struct tt_sample_block *block)
{
	struct tt_sample_decoder decoder = {0};
	enter_block(&decoder, block);
	return decoder;
}

static void apply_number(struct tt_sample_decoder *decoder, uint64_t escape, uint64_t number)
{
	struct tt_sample_entry *sample = &decoder->sample;
	switch (escape) {
	case ESCAPE_THREAD:
		sample->thread = tt_saturate32(number);
		sample->cpu = *remembered_cpu(&decoder->memory, sample->thread);
		break;
	case ESCAPE_CPU:
		sample->cpu = tt_saturate32(number - 1);
		*remembered_cpu(&decoder->memory, sample->thread) = sample->cpu;
		break;
	case ESCAPE_EVENT:
		sample->event = tt_saturate32(number);
		break;
	case ESCAPE_WEIGHT:
		sample->weight = number;
		break;
	case ESCAPE_QUALITY:
		sample->quality = (uint8_t)TT_MIN(number, UINT8_MAX);
		break;
	case ESCAPE_OWN_FRAMES:
		sample->own_frames = tt_saturate32(number);
		break;
	case ESCAPE_TIME:
		decoder->memory.microseconds = number;
		break;
	default:
		break;
	}
}

static void attach_values(struct tt_sample_decoder *decoder, struct tt_cursor values)
{
	uint64_t count = tt_cursor_uleb(&values);
	if (values.failed || count > TT_VALUE_LIMIT || count > tt_cursor_left(&values) / 2) {
		tt_cursor_fail(&decoder->entries);
		return;
	}
	decoder->values = values;
	decoder->values_left = count;
}

static void apply_escape(struct tt_sample_decoder *decoder, uint64_t escape)
{
	/* Values belong to the entry right after them, which was this one. */
	decoder->values_left = 0;
	if (escape >= FIRST_WITH_BYTES) {
		uint64_t length = tt_cursor_uleb(&decoder->entries);
		struct tt_cursor bytes = tt_cursor_slice(&decoder->entries, length);
		if (escape == ESCAPE_VALUES)
			attach_values(decoder, bytes);
	} else if (escape >= FIRST_WITH_NUMBER) {
		apply_number(decoder, escape, tt_take_varint(&decoder->entries));
	} else if (escape == ESCAPE_USER || escape == ESCAPE_KERNEL) {
		decoder->sample.kernel = escape == ESCAPE_KERNEL;
	}
}

bool tt_sample_decode(struct tt_sample_decoder *decoder)
{
	struct tt_sample_entry *sample = &decoder->sample;
	struct tt_stream_memory *memory = &decoder->memory;
	decoder->values_left = 0;
	sample->own_frames = 0;
	for (;;) {
		if (TT_UNLIKELY(!tt_cursor_left(&decoder->entries))) {
			const struct tt_profile *profile = decoder->profile;
			decoder->values_left = 0;
			if (!profile || decoder->next_block == profile->blocks.count)
				return false;
			enter_block(decoder, &profile->blocks.items[decoder->next_block++]);
			continue;
		}
		uint64_t code = tt_take_varint(&decoder->entries);
		if (code < SAMPLE_SAME_STACK) {
			apply_escape(decoder, code);
			continue;
		}
		if (code != SAMPLE_SAME_STACK)
			sample->stack = tt_saturate32(
				tt_rising_index(&memory->next_stack, code - SAMPLE_OTHER_STACK));
		memory->microseconds += tt_take_varint(&decoder->entries);
		sample->time = memory->microseconds * TT_MICROSECOND;
		if (TT_LIKELY(!decoder->entries.failed))
			return true;
	}
}

bool tt_sample_take_value(struct tt_sample_decoder *decoder, struct tt_attachment *value)
{
	if (!decoder->values_left)
		return false;
	decoder->values_left--;
	value->key = tt_saturate32(tt_cursor_uleb(&decoder->values));
	value->value = tt_cursor_uleb(&decoder->values);
	return true;
}
