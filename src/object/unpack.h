/* Decompressing the parts of an ELF file. */
#pragma once

#include "base/build_id.h"
#include "base/cursor.h"

/* The values of ELFCOMPRESS_*, which older C libraries lack. */
enum tt_packing {
	TT_PACKING_ZLIB = 1,
	TT_PACKING_ZSTD = 2,
};

/* All zeros is the state before the first call. */
struct tt_unpacked {
	uint8_t *data; /* From mmap. */
	size_t size;
	size_t ready; /* How many bytes at the start are unpacked. */
	bool failed;
};

/* Makes at least `wanted` of the `size` bytes ready. False if the data is bad or too large. */
bool tt_unpack(struct tt_unpacked *out, uint32_t packing, struct tt_cursor packed, uint64_t size,
	       uint64_t wanted);
/* The same for a part of this build that many runs need, which the user's cache then keeps. */
bool tt_unpack_cached(struct tt_unpacked *out, uint32_t packing, struct tt_cursor packed,
		      uint64_t size, uint64_t wanted, const struct tt_build_id *build);
/* The whole of an xz stream, which does not state its size in front. */
bool tt_unpack_xz(struct tt_unpacked *out, struct tt_cursor packed);
void tt_unpacked_free(struct tt_unpacked *unpacked);
