#include "source/perf_data/streams.h"

#include <zstd.h>

/* The types that perf adds to the kernel's. */
enum {
	KERNEL_TYPE_END = 22,
	TYPE_ATTR = 64,
	TYPE_TRACING_DATA = 66,
	TYPE_BUILD_ID = 67,
	TYPE_ROUND_END = 68,
	TYPE_AUX_TRACE = 71,
	TYPE_EVENT_UPDATE = 78,
	TYPE_FEATURE = 80,
	TYPE_COMPRESSED = 81,
	TYPE_COMPRESSED2 = 83,
	PERF_TYPE_END = 85,
};

enum {
	UPDATE_NAME = 2,
	TURN = 256,	     /* Records that a stream gives before another may. */
	RUN_LIMIT = 1 << 20, /* Past this or the buffer limit, the oldest records wait no more. */
	EXPANSION_LIMIT = 5000,
};

#define BUFFER_LIMIT (512 * TT_MIB)

struct tt_perf_stream {
	struct tt_window window;
	int fd;
	bool ended;
	uint64_t latest;
	/* All of its compressed records are pieces of one zstd stream. */
	ZSTD_DStream *unpacker;
	ZSTD_inBuffer piece;
	bool unpacking;
	struct tt_window unpacked;
};

typedef TT_VECTOR(uint8_t) payload;

void tt_perf_streams_start(struct tt_perf_streams *streams, struct tt_perf_data *data,
			   const char *name, const struct tt_sink *sink)
{
	*streams = (struct tt_perf_streams){.name = name,
					    .data = data,
					    .order = {&streams->blocks, &data->events},
					    .delivery = {data, sink}};
}

bool tt_perf_streams_add(struct tt_perf_streams *streams, struct tt_cursor bytes, int fd)
{
	return tt_vector_push(&streams->all,
			      (struct tt_perf_stream){.window = {bytes},
						      .fd = fd,
						      .unpacked.bytes.swap = bytes.swap});
}

static void close_stream(struct tt_perf_streams *streams, struct tt_perf_stream *stream)
{
	tt_buffer_release(&streams->blocks, stream->window.buffer);
	tt_buffer_release(&streams->blocks, stream->unpacked.buffer);
	ZSTD_freeDStream(stream->unpacker);
	*stream = (struct tt_perf_stream){.ended = true, .latest = stream->latest};
}

void tt_perf_streams_free(struct tt_perf_streams *streams)
{
	tt_vector_each(stream, &streams->all)
		close_stream(streams, stream);
	tt_vector_free(&streams->all);
	tt_order_free(&streams->order);
	tt_perf_delivery_free(&streams->delivery);
	tt_blocks_free(&streams->blocks);
}

static struct tt_error *give_up(struct tt_perf_streams *streams, struct tt_perf_stream *stream,
				const char *damage)
{
	streams->data->omissions.damage = damage;
	close_stream(streams, stream);
	return NULL;
}

/* Lengthens the stream's window, unless the input has ended. */
static struct tt_error *read_more(struct tt_perf_streams *streams, struct tt_perf_stream *stream)
{
	size_t before = tt_cursor_left(&stream->window.bytes);
	if (stream->fd >= 0)
		TT_TRY(tt_window_read(&stream->window, &streams->blocks, stream->fd,
				      streams->name));
	if (tt_cursor_left(&stream->window.bytes) == before) {
		streams->data->omissions.unfinished |=
			before || tt_cursor_left(&stream->unpacked.bytes);
		close_stream(streams, stream);
	}
	return NULL;
}

static struct tt_error *unpack_more(struct tt_perf_streams *streams, struct tt_perf_stream *stream)
{
	ZSTD_outBuffer out = {0};
	out.dst = tt_window_room(&stream->unpacked, &streams->blocks, &out.size);
	stream->unpacker = stream->unpacker ?: ZSTD_createDStream();
	TT_TRY_ALLOC(out.dst && stream->unpacker);
	if (ZSTD_isError(ZSTD_decompressStream(stream->unpacker, &out, &stream->piece)))
		return give_up(streams, stream, "a compressed record cannot be unpacked");
	stream->unpacked.bytes.end += out.pos;
	stream->unpacking = stream->piece.pos < stream->piece.size || out.pos == out.size;
	streams->unpacked_size += out.pos;
	if (streams->unpacked_size > 16 * TT_MIB + EXPANSION_LIMIT * streams->packed_size)
		return give_up(streams, stream, "its compressed records grow beyond belief");
	return NULL;
}

/* Takes the bytes that follow a record outside its size, and keeps them if `kept` is given. */
static struct tt_error *take_payload(struct tt_perf_streams *streams, struct tt_perf_stream *stream,
				     uint64_t size, payload *kept)
{
	while (size && !stream->ended) {
		size_t part = TT_MIN(size, tt_cursor_left(&stream->window.bytes));
		const uint8_t *bytes = tt_cursor_bytes(&stream->window.bytes, part);
		TT_TRY_ALLOC(!kept || !bytes || tt_vector_append(kept, bytes, part));
		size -= part;
		if (size)
			TT_TRY(read_more(streams, stream));
	}
	streams->data->omissions.unfinished |= size != 0;
	return NULL;
}

static struct tt_error *take_tracing_data(struct tt_perf_streams *streams,
					  struct tt_perf_stream *stream, uint32_t size)
{
	TT_AUTO_FREE payload bytes = {0};
	TT_TRY(take_payload(streams, stream, size, &bytes));
	TT_TRY_ALLOC(tt_perf_facts_read(&streams->data->facts, TT_FEATURE_TRACING_DATA,
					tt_cursor_over(bytes.items, bytes.count)));
	return NULL;
}

static struct tt_error *take_attr(struct tt_perf_data *data, struct tt_cursor body)
{
	struct tt_cursor start = body;
	tt_cursor_u32(&start);
	struct tt_cursor attr =
		tt_cursor_slice(&body, tt_cursor_u32(&start) ?: PERF_ATTR_SIZE_VER0);
	if (tt_cursor_left(&attr) >= PERF_ATTR_SIZE_VER0)
		return tt_perf_events_add(&data->events, attr, body);
	data->omissions.malformed++;
	return NULL;
}

static bool is_crowded(const struct tt_perf_streams *streams)
{
	/* A directory has no rounds, but its files are read abreast, so a short wait is enough. */
	size_t rings = TT_MAX(streams->all.count, streams->data->facts.cpu_count);
	size_t limit = streams->all.count > 1 ? (16 + 2 * rings) * TT_MIB : BUFFER_LIMIT;
	return streams->blocks.buffered > TT_MIN(limit, BUFFER_LIMIT) ||
	       streams->order.heap.count > RUN_LIMIT;
}

static struct tt_error *deliver_until(struct tt_perf_streams *streams, uint64_t limit)
{
	for (struct tt_cursor record; tt_order_next(&streams->order, limit, &record);)
		TT_TRY(tt_perf_deliver(&streams->delivery, record));
	return NULL;
}

/* The next round may still bring records from before this one's end, but none from before the
 * last one's. */
static struct tt_error *end_round(struct tt_perf_streams *streams,
				  const struct tt_perf_stream *stream)
{
	if (streams->all.count > 1 || !streams->data->events.all.count)
		return NULL;
	uint64_t limit = streams->round_end;
	streams->round_end = stream->latest;
	return deliver_until(streams, limit);
}

static void count_unknown(struct tt_perf_omissions *omissions, uint32_t type)
{
	if (!omissions->unknown++)
		omissions->unknown_type = type;
}

/* A record of perf's own that says something about the recording. */
static struct tt_error *take_fact(struct tt_perf_data *data, uint32_t type, struct tt_cursor record,
				  struct tt_cursor body)
{
	if (type == TYPE_ATTR)
		return take_attr(data, body);
	if (type == TYPE_BUILD_ID) {
		TT_TRY_ALLOC(tt_perf_facts_read(&data->facts, TT_FEATURE_BUILD_IDS, record));
	} else if (type == TYPE_FEATURE) {
		uint64_t feature = tt_cursor_u64(&body);
		TT_TRY_ALLOC(tt_perf_facts_read(&data->facts, feature, body));
	} else if (type == TYPE_EVENT_UPDATE && tt_cursor_u64(&body) == UPDATE_NAME) {
		uint32_t event = tt_map_get(&data->events.by_id, tt_cursor_u64(&body));
		TT_TRY_ALLOC(event == TT_NONE ||
			     tt_perf_facts_name(&data->facts,
						data->events.all.items[event].first_id,
						tt_cursor_string(&body)));
	} else if (type < TYPE_ATTR || type >= PERF_TYPE_END) {
		count_unknown(&data->omissions, type);
	}
	return NULL;
}

static struct tt_error *start_unpacking(struct tt_perf_streams *streams,
					struct tt_perf_stream *stream, uint32_t type,
					struct tt_cursor body)
{
	if (type == TYPE_COMPRESSED2)
		body = tt_cursor_slice(&body, tt_cursor_u64(&body));
	if (body.failed)
		return give_up(streams, stream, "a compressed record is shorter than it says");
	stream->piece = (ZSTD_inBuffer){body.at, tt_cursor_left(&body), 0};
	stream->unpacking = stream->piece.size;
	streams->packed_size += stream->piece.size;
	return NULL;
}

static struct tt_error *take_record(struct tt_perf_streams *streams, struct tt_perf_stream *stream,
				    struct tt_window *window, size_t size)
{
	struct tt_perf_data *data = streams->data;
	struct tt_cursor record = tt_cursor_slice(&window->bytes, size);
	struct tt_cursor body = record;
	uint32_t type = tt_cursor_u32(&body);
	tt_cursor_u32(&body);
	tt_blocks_touch(&streams->blocks, record);
	if (TT_LIKELY(type && type < KERNEL_TYPE_END)) {
		uint64_t time = tt_perf_time_of(&data->events, record);
		stream->latest = TT_MAX(stream->latest, time);
		TT_TRY_ALLOC(tt_order_add(&streams->order, record, window->buffer, time));
		return NULL;
	}
	if (type == TYPE_ROUND_END)
		return end_round(streams, stream);
	bool is_compressed = type == TYPE_COMPRESSED || type == TYPE_COMPRESSED2;
	if (!is_compressed && type != TYPE_TRACING_DATA && type != TYPE_AUX_TRACE)
		return take_fact(data, type, record, body);
	if (window == &stream->unpacked)
		return give_up(streams, stream, "a compressed record holds one that it may not");
	if (is_compressed)
		return start_unpacking(streams, stream, type, body);
	if (type == TYPE_TRACING_DATA)
		return take_tracing_data(streams, stream, tt_cursor_u32(&body));
	uint64_t trace_size = tt_cursor_u64(&body);
	data->omissions.trace_bytes += trace_size;
	return take_payload(streams, stream, trace_size, NULL);
}

/* What the window must hold before its first record can be taken, or refused. */
static size_t bytes_needed(const struct tt_window *window)
{
	return TT_MAX(tt_perf_size_of(window->bytes), sizeof(struct perf_event_header));
}

static struct tt_error *advance(struct tt_perf_streams *streams, struct tt_perf_stream *stream)
{
	struct tt_window *window = &stream->unpacked;
	if (!window->buffer || tt_cursor_left(&window->bytes) < bytes_needed(window))
		window = &stream->window;
	if (window == &stream->window && stream->unpacking)
		return unpack_more(streams, stream);
	if (tt_cursor_left(&window->bytes) < bytes_needed(window))
		return read_more(streams, stream);
	size_t size = tt_perf_size_of(window->bytes);
	if (size < sizeof(struct perf_event_header))
		return give_up(streams, stream, "a record is smaller than its own header");
	return take_record(streams, stream, window, size);
}

static struct tt_perf_stream *furthest_behind(struct tt_perf_streams *streams)
{
	struct tt_perf_stream *behind = NULL;
	tt_vector_each(stream, &streams->all)
		if (!stream->ended && (!behind || stream->latest < behind->latest))
			behind = stream;
	return behind;
}

struct tt_error *tt_perf_streams_deliver(struct tt_perf_streams *streams)
{
	for (struct tt_perf_stream *stream; (stream = furthest_behind(streams));) {
		for (int i = 0; i < TURN && !stream->ended; i++)
			TT_TRY(advance(streams, stream));
		struct tt_cursor record;
		while (is_crowded(streams) && tt_order_next(&streams->order, UINT64_MAX, &record))
			TT_TRY(tt_perf_deliver(&streams->delivery, record));
	}
	return deliver_until(streams, UINT64_MAX);
}
