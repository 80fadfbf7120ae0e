/* libdeflate makes only whole streams. One that is a single block can be continued, though: its
 * first bit, which marks it as the last, is cleared, and an empty block pads it to a whole byte. */
#include "export/gzip.h"

#include <endian.h>
#include <libdeflate.h>
#include <string.h>

#include "base/error.h"

#define MOST_IN_BLOCK (60 * TT_KIB)
enum {
	LEVEL = 1,
	LAST_BLOCK = 1,
};

static const uint8_t header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff};
static const uint8_t empty_block[] = {0, 0, 0, 0xff, 0xff};
static const uint8_t empty_last_block[] = {LAST_BLOCK, 0, 0, 0xff, 0xff};

struct packer {
	struct libdeflate_compressor *compressor;
	struct libdeflate_decompressor *decompressor;
	uint8_t *packed, *unpacked;
	size_t room;
};

static void free_packer(struct packer *packer)
{
	libdeflate_free_compressor(packer->compressor);
	libdeflate_free_decompressor(packer->decompressor);
	free(packer->packed);
	free(packer->unpacked);
}

static size_t pack(const struct packer *packer, const char *bytes, size_t size)
{
	return libdeflate_deflate_compress(packer->compressor, bytes, size, packer->packed,
					   packer->room);
}

/* Returns the new length. The empty block's first three bits may fit in the spare bits of the last
 * byte, and only decoding tells whether they do. */
static size_t leave_open(const struct packer *packer, size_t length, size_t size)
{
	packer->packed[0] ^= LAST_BLOCK;
	uint8_t *end = mempcpy(packer->packed + length, empty_block + 1, sizeof(empty_block) - 1);
	size_t shorter = (size_t)(end - packer->packed);
	memcpy(end, empty_last_block, sizeof(empty_last_block));
	if (libdeflate_deflate_decompress(packer->decompressor, packer->packed,
					  shorter + sizeof(empty_last_block), packer->unpacked,
					  size, NULL) == LIBDEFLATE_SUCCESS)
		return shorter;
	memcpy(packer->packed + length, empty_block, sizeof(empty_block));
	return length + sizeof(empty_block);
}

static void write_open_blocks(const struct packer *packer, FILE *stream, const char *bytes,
			      size_t size)
{
	for (size_t most = MOST_IN_BLOCK; size;) {
		size_t taken = TT_MIN(size, most);
		size_t length = pack(packer, bytes, taken);
		if (!(packer->packed[0] & LAST_BLOCK)) {
			most = (taken + 1) / 2;
			continue;
		}
		(void)fwrite(packer->packed, 1, leave_open(packer, length, taken), stream);
		bytes += taken;
		size -= taken;
	}
}

bool tt_gzip_write(struct tt_gzip *gzip, FILE *stream, const char *bytes, size_t size, bool last)
{
	size_t room = libdeflate_deflate_compress_bound(NULL, last ? size : MOST_IN_BLOCK);
	TT_CLEANUP(free_packer)
	struct packer packer = {
		.compressor = libdeflate_alloc_compressor(LEVEL),
		.decompressor = libdeflate_alloc_decompressor(),
		.packed = malloc(room + 2 * sizeof(empty_block)),
		.unpacked = malloc(MOST_IN_BLOCK),
		.room = room,
	};
	if (!packer.compressor || !packer.decompressor || !packer.packed || !packer.unpacked)
		return false;
	if (!gzip->size)
		(void)fwrite(header, 1, sizeof(header), stream);
	gzip->size += size;
	if (size)
		gzip->checksum = libdeflate_crc32(gzip->checksum, bytes, size);
	if (!last) {
		write_open_blocks(&packer, stream, bytes, size);
		return true;
	}
	(void)fwrite(packer.packed, 1, pack(&packer, size ? bytes : "", size), stream);
	const uint32_t trailer[] = {htole32(gzip->checksum), htole32((uint32_t)gzip->size)};
	(void)fwrite(trailer, 1, sizeof(trailer), stream);
	return true;
}
