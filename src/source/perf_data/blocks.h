/* The memory that records stay in until their turn: mapped files, and buffers for what comes from
 * a pipe or was compressed. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"

/* All zeros is an empty one. */
struct tt_blocks {
	TT_VECTOR(struct tt_cursor) files;
	size_t touched;	 /* Bytes read since the files' pages were last dropped. */
	size_t buffered; /* The size of all buffers. */
};

struct tt_buffer;

/* Bytes that have not been taken yet. */
struct tt_window {
	struct tt_cursor bytes;
	struct tt_buffer *buffer; /* NULL for a mapped file. */
};

struct tt_error *tt_blocks_map(struct tt_blocks *blocks, int fd, const char *name,
			       struct tt_cursor *out);
void tt_blocks_drop_pages(struct tt_blocks *blocks);
void tt_blocks_free(struct tt_blocks *blocks);

/* Keeps a large file from becoming resident, and fetches the records that follow this one. */
static inline void tt_blocks_touch(struct tt_blocks *blocks, struct tt_cursor record)
{
	for (uintptr_t ahead = 1024; ahead < 1024 + 3 * 64; ahead += 64)
		__builtin_prefetch((const void *)((uintptr_t)record.at + ahead));
	blocks->touched += tt_cursor_left(&record);
	if (TT_UNLIKELY(blocks->touched > 4 * TT_MIB))
		tt_blocks_drop_pages(blocks);
}

/* Both accept NULL. */
struct tt_buffer *tt_buffer_share(struct tt_buffer *buffer);
void tt_buffer_release(struct tt_blocks *blocks, struct tt_buffer *buffer);

/* Room after the end of a window that holds less than one record. NULL when memory runs out. */
uint8_t *tt_window_room(struct tt_window *window, struct tt_blocks *blocks, size_t *size);
/* Lengthens such a window by one read, which is of nothing at the end of the input. */
struct tt_error *tt_window_read(struct tt_window *window, struct tt_blocks *blocks, int fd,
				const char *name);
