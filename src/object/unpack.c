#include "object/unpack.h"

#include <errno.h>
#include <libdeflate.h>
#include <lzma.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/pages.h"
#include "base/shortage.h"
#include "object/cache.h"

#define LARGEST_SECTION (UINT64_C(4) << 30)
/* Real debug information shrinks to a tenth or so. Only a small section may claim much more. */
#define BEST_RATIO 200
#define LARGEST_AT_ANY_RATIO (32 * TT_MIB)
/* The longest piece that deflate writes at once: a stored block. */
#define DEFLATE_LONGEST_PIECE (64 * TT_KIB)
#define XZ_LIMIT (256 * TT_MIB)
#define CACHE_PREFIX "section-"
#define CACHE_LIMIT (128 * TT_MIB)
#define SMALLEST_CACHED (32 * TT_KIB)
#define LARGEST_CACHED (16 * TT_MIB)

static bool reserve(struct tt_unpacked *out, size_t size)
{
	void *data = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (data == MAP_FAILED) {
		tt_shortage_note(errno);
		return false;
	}
	out->data = data;
	out->size = size;
	return true;
}

/* Taking a fault for each page costs a good part of what the unpacking does. Both are hints. */
static void prefault(const struct tt_unpacked *out, size_t length)
{
	if (length >= TT_HUGE_PAGE)
		madvise(out->data, length, MADV_HUGEPAGE);
#ifdef MADV_POPULATE_WRITE
	madvise(out->data, TT_MIN(length, 64 * TT_MIB), MADV_POPULATE_WRITE);
#endif
}

/* libdeflate has no streaming, but its output is also its window, so when it runs out of room
 * everything before the piece that did not fit is in place. The tests hold it to that. */
static bool unpack_zlib(struct tt_unpacked *out, struct tt_cursor packed, size_t wanted)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	if (!decompressor) {
		tt_shortage_note(ENOMEM);
		return false;
	}
	size_t room = TT_MIN(wanted + DEFLATE_LONGEST_PIECE, out->size);
	prefault(out, room);
	enum libdeflate_result result = libdeflate_zlib_decompress(
		decompressor, packed.at, tt_cursor_left(&packed), out->data, room, NULL);
	libdeflate_free_decompressor(decompressor);
	bool whole = room == out->size;
	if (result != (whole ? LIBDEFLATE_SUCCESS : LIBDEFLATE_INSUFFICIENT_SPACE))
		return false;
	out->ready = whole ? room : wanted;
	return true;
}

static bool unpack_zstd(struct tt_unpacked *out, struct tt_cursor packed)
{
	prefault(out, out->size);
	if (ZSTD_decompress(out->data, out->size, packed.at, tt_cursor_left(&packed)) != out->size)
		return false;
	out->ready = out->size;
	return true;
}

static bool unpack(struct tt_unpacked *out, uint32_t packing, struct tt_cursor packed,
		   uint64_t size, uint64_t wanted)
{
	if (size > LARGEST_SECTION || (size_t)size != size ||
	    (size > LARGEST_AT_ANY_RATIO && size / BEST_RATIO > tt_cursor_left(&packed)))
		return false;
	if (!out->data && !reserve(out, size))
		return false;
	if (packing == TT_PACKING_ZSTD)
		return unpack_zstd(out, packed);
	/* Each call starts over, so the first goes a little further than asked, and a second one
	 * does it all. */
	wanted = TT_MIN(wanted + size / 16, size);
	return packing == TT_PACKING_ZLIB && unpack_zlib(out, packed, out->ready ? size : wanted);
}

bool tt_unpack(struct tt_unpacked *out, uint32_t packing, struct tt_cursor packed, uint64_t size,
	       uint64_t wanted)
{
	wanted = TT_MIN(wanted, size);
	if (!out->failed && wanted > out->ready)
		out->failed = !unpack(out, packing, packed, size, wanted);
	return !out->failed;
}

bool tt_unpack_cached(struct tt_unpacked *out, uint32_t packing, struct tt_cursor packed,
		      uint64_t size, uint64_t wanted, const struct tt_build_id *build)
{
	if (out->data || out->failed || size < SMALLEST_CACHED || size > LARGEST_CACHED)
		return tt_unpack(out, packing, packed, size, wanted);
	char name[96];
	(void)snprintf(name, sizeof(name), CACHE_PREFIX "%s-%08x", tt_build_id_spell(build).text,
		       libdeflate_crc32(0, packed.at, tt_cursor_left(&packed)));
	struct tt_cursor cached = tt_cache_map(name);
	if (tt_cursor_left(&cached) == size) {
		*out = (struct tt_unpacked){(uint8_t *)cached.at, size, size};
		return true;
	}
	tt_cache_unmap(&cached);
	if (!tt_unpack(out, packing, packed, size, size))
		return false;
	tt_cache_trim(CACHE_PREFIX, CACHE_LIMIT - size);
	const struct tt_cursor unpacked = tt_cursor_over(out->data, size);
	tt_cache_store(name, &unpacked, 1);
	return true;
}

bool tt_unpack_xz(struct tt_unpacked *out, struct tt_cursor packed)
{
	uint64_t memory_limit = XZ_LIMIT;
	size_t consumed = 0;
	if (!reserve(out, XZ_LIMIT))
		return false;
	if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.at, &consumed,
				      tt_cursor_left(&packed), out->data, &out->ready,
				      out->size) != LZMA_OK ||
	    !out->ready || mremap(out->data, out->size, out->ready, 0) == MAP_FAILED) {
		tt_unpacked_free(out);
		return false;
	}
	out->size = out->ready;
	return true;
}

void tt_unpacked_free(struct tt_unpacked *unpacked)
{
	if (unpacked->data)
		munmap(unpacked->data, unpacked->size);
	*unpacked = (struct tt_unpacked){0};
}
