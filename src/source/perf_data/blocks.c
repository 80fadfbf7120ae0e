#include "source/perf_data/blocks.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/pages.h"

struct tt_buffer {
	size_t users;
	uint8_t bytes[256 * TT_KIB]; /* A record has under 64 KiB. */
};

struct tt_error *tt_blocks_map(struct tt_blocks *blocks, int fd, const char *name,
			       struct tt_cursor *out)
{
	*out = (struct tt_cursor){0};
	struct stat status;
	if (fstat(fd, &status) < 0)
		return tt_error_system(errno, "cannot read %s", name);
	if (!status.st_size)
		return NULL;
	TT_TRY_ALLOC(tt_vector_reserve(&blocks->files, blocks->files.count + 1));
	void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return tt_error_system(errno, "cannot map %s", name);
	*out = tt_cursor_over(bytes, (size_t)status.st_size);
	blocks->files.items[blocks->files.count++] = *out;
	return NULL;
}

void tt_blocks_drop_pages(struct tt_blocks *blocks)
{
	blocks->touched = 0;
	tt_vector_each(file, &blocks->files)
		tt_drop_file_pages(file->at, tt_cursor_left(file));
}

void tt_blocks_free(struct tt_blocks *blocks)
{
	tt_vector_each(file, &blocks->files)
		munmap((void *)file->at, tt_cursor_left(file));
	tt_vector_free(&blocks->files);
}

struct tt_buffer *tt_buffer_share(struct tt_buffer *buffer)
{
	if (buffer)
		buffer->users++;
	return buffer;
}

void tt_buffer_release(struct tt_blocks *blocks, struct tt_buffer *buffer)
{
	if (!buffer || --buffer->users)
		return;
	blocks->buffered -= sizeof(*buffer);
	free(buffer);
}

uint8_t *tt_window_room(struct tt_window *window, struct tt_blocks *blocks, size_t *size)
{
	struct tt_buffer *old = window->buffer;
	if (!old || window->bytes.end == old->bytes + sizeof(old->bytes)) {
		struct tt_buffer *fresh = malloc(sizeof(*fresh));
		if (!fresh)
			return NULL;
		fresh->users = 1;
		blocks->buffered += sizeof(*fresh);
		size_t left = tt_cursor_left(&window->bytes);
		if (left)
			memcpy(fresh->bytes, window->bytes.at, left);
		tt_buffer_release(blocks, old);
		window->buffer = fresh;
		window->bytes.at = fresh->bytes;
		window->bytes.end = fresh->bytes + left;
	}
	size_t used = (size_t)(window->bytes.end - window->buffer->bytes);
	*size = sizeof(window->buffer->bytes) - used;
	return window->buffer->bytes + used;
}

struct tt_error *tt_window_read(struct tt_window *window, struct tt_blocks *blocks, int fd,
				const char *name)
{
	size_t size;
	uint8_t *room = tt_window_room(window, blocks, &size);
	TT_TRY_ALLOC(room);
	ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, size));
	if (got < 0)
		return tt_error_system(errno, "cannot read %s", name);
	window->bytes.end += got;
	return NULL;
}
