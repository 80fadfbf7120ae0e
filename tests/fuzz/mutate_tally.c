#include "fuzz/mutate_tally.h"

#include "fuzz/harness.h"
#include "profile/chunk.h"

enum {
	MOST_CHUNKS = 256,
	LARGEST_CHUNK = 65536,
	GROWTH = 64,
};

enum change {
	CHANGE_DROP,
	CHANGE_REPEAT,
	CHANGE_KIND,
	CHANGE_ENVELOPE,
	CHANGE_CONTENTS, /* This and the next two. */
	CHANGE_COLUMN = CHANGE_CONTENTS + 3,
	CHANGE_COUNT = 16,
};

static size_t below(unsigned *seed, size_t limit)
{
	return (size_t)rand_r(seed) % limit;
}

static void append(tt_bytes *bytes, const uint8_t *start, const uint8_t *end)
{
	size_t size = (size_t)(end - start);
	REQUIRE(tt_vector_reserve(bytes, bytes->count + size + 1) && bytes->items);
	if (size)
		memcpy(bytes->items + bytes->count, start, size);
	bytes->count += size;
}

static void append_mutated(tt_bytes *bytes, struct tt_cursor part)
{
	size_t start = bytes->count, size = tt_cursor_left(&part);
	REQUIRE(tt_vector_reserve(bytes, start + size + GROWTH));
	append(bytes, part.at, part.end);
	bytes->count = start + LLVMFuzzerMutate(bytes->items + start, size, size + GROWTH);
}

/* Keeps the column's length right. False if the contents are no table's. */
static bool append_with_mutated_column(tt_bytes *bytes, struct tt_cursor contents, unsigned *seed)
{
	struct tt_cursor rest = contents, chosen = {0};
	tt_cursor_uleb(&rest);
	tt_cursor_uleb(&rest);
	const uint8_t *length_at = NULL;
	for (size_t count = 1; tt_cursor_left(&rest); count++) {
		const uint8_t *at = rest.at;
		struct tt_cursor column = tt_cursor_slice(&rest, tt_cursor_uleb(&rest));
		if (!below(seed, count))
			length_at = at, chosen = column;
	}
	if (rest.failed || !length_at)
		return false;
	TT_AUTO_FREE tt_bytes column = {0};
	append_mutated(&column, chosen);
	const uint8_t length[] = {(uint8_t)(column.count | 0x80),
				  (uint8_t)(column.count >> 7 | 0x80),
				  (uint8_t)(column.count >> 14)};
	append(bytes, contents.at, length_at);
	append(bytes, length, length + sizeof(length));
	append(bytes, column.items, column.items + column.count);
	append(bytes, chosen.end, contents.end);
	return true;
}

static bool append_changed(tt_bytes *file, struct tt_chunk chunk, size_t change, unsigned *seed)
{
	static ZSTD_CCtx *compressor;
	static ZSTD_DCtx *decompressor;
	static uint8_t buffer[LARGEST_CHUNK];
	compressor = compressor ?: ZSTD_createCCtx();
	decompressor = decompressor ?: ZSTD_createDCtx();
	if (chunk.size > sizeof(buffer))
		return false;
	struct tt_cursor contents = tt_chunk_unpack(decompressor, &chunk, buffer);
	TT_AUTO_FREE tt_bytes changed = {0};
	if (change == CHANGE_KIND) {
		chunk.kind = (uint32_t)below(seed, TT_CHUNK_JIT_LOADS + 2);
		append(&changed, contents.at, contents.end);
	} else if (change < CHANGE_COLUMN ||
		   !append_with_mutated_column(&changed, contents, seed)) {
		append_mutated(&changed, contents);
	}
	return changed.count &&
	       tt_chunk_pack(compressor, chunk.kind, &(struct tt_payload){changed}, file);
}

static size_t list_chunks(struct tt_cursor file, struct tt_chunk chunks[MOST_CHUNKS])
{
	struct tt_chunk_scanner scanner;
	size_t count = 0;
	if (fuzz_succeeds(tt_chunk_scan_start("", file, &scanner)))
		while (count < MOST_CHUNKS && tt_chunk_scan(&scanner, &chunks[count]))
			count++;
	return count;
}

size_t mutate_tally(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
	struct tt_chunk chunks[MOST_CHUNKS];
	size_t count = list_chunks(tt_cursor_over(bytes, size), chunks);
	size_t change = below(&seed, CHANGE_COUNT);
	if (!count || change == CHANGE_ENVELOPE)
		return 0;
	struct tt_chunk chunk = chunks[below(&seed, count)];
	const uint8_t *start = chunk.stored.at - TT_CHUNK_HEADER_SIZE;
	TT_AUTO_FREE tt_bytes file = {0};
	append(&file, bytes, start);
	if (change == CHANGE_REPEAT) {
		struct tt_cursor other = chunks[below(&seed, count)].stored;
		append(&file, other.at - TT_CHUNK_HEADER_SIZE, other.end);
		append(&file, start, chunk.stored.end);
	} else if (change != CHANGE_DROP && !append_changed(&file, chunk, change, &seed)) {
		return 0;
	}
	append(&file, chunk.stored.end, bytes + size);
	if (file.count > room)
		return 0;
	memcpy(bytes, file.items, file.count);
	return file.count;
}
