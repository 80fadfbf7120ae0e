/* The envelope of a .tally file: its header, and checksummed, compressed chunks. */
#pragma once

#include <zstd.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"

#define TT_FORMAT_VERSION 1
#define TT_FILE_HEADER_SIZE 16
#define TT_CHUNK_HEADER_SIZE 20
/* The most that a chunk holds, before or after compression. */
#define TT_CHUNK_LIMIT (16 * TT_MIB)

/* These numbers are stored in recordings. */
enum tt_chunk_kind {
	TT_CHUNK_STRINGS = 1,
	TT_CHUNK_ORIGIN,
	TT_CHUNK_COMMAND,
	TT_CHUNK_EVENTS,
	TT_CHUNK_KEYS,
	TT_CHUNK_MODULES,
	TT_CHUNK_PROCESSES,
	TT_CHUNK_THREADS,
	TT_CHUNK_FRAMES,
	TT_CHUNK_STACKS,
	TT_CHUNK_SAMPLES,
	TT_CHUNK_OUTCOME,
	TT_CHUNK_WARNINGS,
	TT_CHUNK_FUNCTIONS,
	TT_CHUNK_LOCATIONS,
	TT_CHUNK_FRAME_NAMES,
	TT_CHUNK_END,
	TT_CHUNK_RATE_CHANGES,
	TT_CHUNK_JIT_LINES = 20,
	TT_CHUNK_JIT_LOADS,
};

typedef TT_VECTOR(uint8_t) tt_bytes;

/* A chunk's contents, on their way into a file. */
struct tt_payload {
	tt_bytes bytes;
	/* Where unlike data begins, which compresses better apart. */
	size_t breaks[16];
	size_t break_count;
};

struct tt_chunk {
	uint32_t kind;
	uint32_t size; /* Of its contents. */
	struct tt_cursor stored;
};

/* Walks the chunks of a file. */
struct tt_chunk_scanner {
	struct tt_cursor rest;
	size_t damaged;	       /* Bytes that were passed over to reach a good chunk. */
	size_t damaged_places; /* How many runs those were in. */
	size_t tail;	       /* Bytes after the last good chunk. */
	size_t patience;       /* Bytes that may still be checksummed in vain. */
};

void tt_file_header(uint8_t header[TT_FILE_HEADER_SIZE]);
/* Adds a chunk to `out`. False when memory runs out. */
TT_MUST_CHECK bool tt_chunk_pack(ZSTD_CCtx *compressor, uint32_t kind,
				 const struct tt_payload *payload, tt_bytes *out);

/* Checks the file's header. */
struct tt_error *tt_chunk_scan_start(const char *path, struct tt_cursor file,
				     struct tt_chunk_scanner *scanner);
/* The next chunk whose checksum is right; false at the end. */
bool tt_chunk_scan(struct tt_chunk_scanner *scanner, struct tt_chunk *chunk);
/* The chunk's contents, in the file or in `buffer`, which has room for `chunk->size` bytes.
 * The cursor has failed if they do not decompress. */
struct tt_cursor tt_chunk_unpack(ZSTD_DCtx *decompressor, const struct tt_chunk *chunk,
				 uint8_t *buffer);
