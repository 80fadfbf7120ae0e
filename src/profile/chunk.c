#include "profile/chunk.h"

#include <endian.h>
#include <libdeflate.h>

#include "profile/file.h"

static const uint8_t magic[8] = {0x89, 'T', 'A', 'L', 'L', 'Y', '\r', '\n'};
static const uint8_t marker[4] = {0xf7, 't', 'c', 0x9d};

/* Offsets in the file's header, and in a chunk's. */
enum {
	VERSION_AT = 8,
	HEADER_CHECKSUM_AT = 12,

	CHECKSUM_AT = 4,
	KIND_AT = 8,
	STORED_SIZE_AT = 12,
	SIZE_AT = 16,
};

/* Less than this does not repay the tables that a compressed block starts with. */
#define WORTH_COMPRESSING ((size_t)128)
#define WORTH_A_BLOCK ((size_t)512)

static void put_u32(uint8_t *at, size_t value)
{
	uint32_t little = htole32((uint32_t)value);
	memcpy(at, &little, sizeof(little));
}

static uint32_t get_u32(const uint8_t *at)
{
	uint32_t little;
	memcpy(&little, at, sizeof(little));
	return le32toh(little);
}

static uint32_t header_checksum(const uint8_t *header)
{
	return libdeflate_crc32(0, header, HEADER_CHECKSUM_AT);
}

static uint32_t chunk_checksum(const uint8_t *chunk, size_t stored_size)
{
	return libdeflate_crc32(0, chunk + KIND_AT, TT_CHUNK_HEADER_SIZE - KIND_AT + stored_size);
}

void tt_file_header(uint8_t header[TT_FILE_HEADER_SIZE])
{
	memcpy(header, magic, sizeof(magic));
	put_u32(header + VERSION_AT, TT_FORMAT_VERSION);
	put_u32(header + HEADER_CHECKSUM_AT, header_checksum(header));
}

/* False unless the whole payload fits in `out`. */
static bool compress(ZSTD_CCtx *compressor, const struct tt_payload *payload, ZSTD_outBuffer *out)
{
	size_t size = payload->bytes.count;
	ZSTD_CCtx_reset(compressor, ZSTD_reset_session_only);
	ZSTD_CCtx_setPledgedSrcSize(compressor, size);
	ZSTD_inBuffer in = {.src = payload->bytes.items};
	for (size_t i = 0; i < payload->break_count; i++) {
		in.size = payload->breaks[i];
		if (in.size - in.pos >= WORTH_A_BLOCK && size - in.size >= WORTH_A_BLOCK &&
		    ZSTD_compressStream2(compressor, out, &in, ZSTD_e_flush) != 0)
			return false;
	}
	in.size = size;
	return ZSTD_compressStream2(compressor, out, &in, ZSTD_e_end) == 0;
}

bool tt_chunk_pack(ZSTD_CCtx *compressor, uint32_t kind, const struct tt_payload *payload,
		   tt_bytes *out)
{
	size_t size = payload->bytes.count;
	if (!tt_vector_reserve(out, out->count + TT_CHUNK_HEADER_SIZE + size))
		return false;
	uint8_t *chunk = out->items + out->count;
	ZSTD_outBuffer stored = {.dst = chunk + TT_CHUNK_HEADER_SIZE, .size = size - 1};
	if (size < WORTH_COMPRESSING || !compress(compressor, payload, &stored)) {
		memcpy(stored.dst, payload->bytes.items, size);
		stored.pos = size;
	}
	memcpy(chunk, marker, sizeof(marker));
	put_u32(chunk + KIND_AT, kind);
	put_u32(chunk + STORED_SIZE_AT, stored.pos);
	put_u32(chunk + SIZE_AT, size);
	put_u32(chunk + CHECKSUM_AT, chunk_checksum(chunk, stored.pos));
	out->count += TT_CHUNK_HEADER_SIZE + stored.pos;
	return true;
}

bool tt_is_tally(struct tt_cursor start)
{
	size_t size = tt_cursor_left(&start);
	if (size && memcmp(start.at, magic, TT_MIN(size, sizeof(magic))) == 0)
		return true;
	/* The first chunk's marker vouches for a file whose header is damaged. */
	return size >= TT_TALLY_PROBE_SIZE &&
	       memcmp(start.at + TT_FILE_HEADER_SIZE, marker, sizeof(marker)) == 0;
}

struct tt_error *tt_chunk_scan_start(const char *path, struct tt_cursor file,
				     struct tt_chunk_scanner *scanner)
{
	size_t size = tt_cursor_left(&file);
	if (!size)
		return tt_error_remedied(tt_errorf(TT_ERR_MALFORMED, "%s is empty", path),
					 "copy or record it again");
	if (!tt_is_tally(file))
		return tt_error_remedied(
			tt_errorf(TT_ERR_MALFORMED, "%s is not a ticktally recording", path),
			"name a file that `ticktally record` or `perf record` wrote");
	const uint8_t *header = tt_cursor_bytes(&file, TT_FILE_HEADER_SIZE);
	if (!header)
		return tt_error_remedied(
			tt_errorf(TT_ERR_MALFORMED, "%s is cut short within its header", path),
			"copy or record it again");

	uint8_t ours[TT_FILE_HEADER_SIZE];
	tt_file_header(ours);
	uint32_t version = get_u32(header + VERSION_AT);
	bool damaged = memcmp(header, ours, sizeof(ours)) != 0;
	if (version > TT_FORMAT_VERSION && memcmp(header, magic, sizeof(magic)) == 0)
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_UNSUPPORTED,
				"%s is from a newer ticktally: it has format version %u, and ticktally %s reads up to %d",
				path, version, TT_VERSION, TT_FORMAT_VERSION),
			header_checksum(header) == get_u32(header + HEADER_CHECKSUM_AT)
				? "upgrade ticktally"
				: "upgrade ticktally, or copy the file again: its header may be damaged");
	*scanner = (struct tt_chunk_scanner){.rest = file,
					     .damaged = damaged ? TT_FILE_HEADER_SIZE : 0,
					     .damaged_places = damaged,
					     .patience = 4 * size + 4 * TT_CHUNK_LIMIT};
	return NULL;
}

static bool is_chunk(struct tt_chunk_scanner *scanner, const uint8_t *at)
{
	size_t left = (size_t)(scanner->rest.end - at);
	if (left < TT_CHUNK_HEADER_SIZE)
		return false;
	size_t stored_size = get_u32(at + STORED_SIZE_AT);
	if (stored_size > left - TT_CHUNK_HEADER_SIZE || stored_size > scanner->patience)
		return false;
	if (chunk_checksum(at, stored_size) == get_u32(at + CHECKSUM_AT))
		return true;
	/* A file full of false markers would otherwise take quadratic time. */
	scanner->patience -= stored_size;
	return false;
}

/* The chunks of a second recording, joined to this one, would give its samples wrong names. */
static bool follows_header(const struct tt_cursor *rest, const uint8_t *at)
{
	return at - rest->at >= TT_FILE_HEADER_SIZE &&
	       memcmp(at - TT_FILE_HEADER_SIZE, magic, sizeof(magic)) == 0;
}

bool tt_chunk_scan(struct tt_chunk_scanner *scanner, struct tt_chunk *chunk)
{
	struct tt_cursor *rest = &scanner->rest;
	const uint8_t *at = rest->at;
	while ((at = memmem(at, (size_t)(rest->end - at), marker, sizeof(marker))) &&
	       !is_chunk(scanner, at))
		at++;
	if (!at || follows_header(rest, at)) {
		scanner->tail = tt_cursor_left(rest);
		return false;
	}
	scanner->damaged += (size_t)(at - rest->at);
	scanner->damaged_places += at != rest->at;
	rest->at = at + TT_CHUNK_HEADER_SIZE;
	*chunk = (struct tt_chunk){.kind = get_u32(at + KIND_AT),
				   .size = get_u32(at + SIZE_AT),
				   .stored = tt_cursor_slice(rest, get_u32(at + STORED_SIZE_AT))};
	return true;
}

struct tt_cursor tt_chunk_unpack(ZSTD_DCtx *decompressor, const struct tt_chunk *chunk,
				 uint8_t *buffer)
{
	size_t stored_size = tt_cursor_left(&chunk->stored);
	if (stored_size == chunk->size)
		return chunk->stored;
	struct tt_cursor contents = tt_cursor_over(buffer, chunk->size);
	if (ZSTD_decompressDCtx(decompressor, buffer, chunk->size, chunk->stored.at, stored_size) !=
	    chunk->size)
		tt_cursor_fail(&contents);
	return contents;
}
