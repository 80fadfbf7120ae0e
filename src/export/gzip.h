/* Writes one gzip member a piece at a time. Browsers and speedscope read no second member. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Start from zeros. */
struct tt_gzip {
	uint64_t size;
	uint32_t checksum;
};

/* Only the last piece may be empty. False when memory runs out; a failed write shows in ferror. */
bool tt_gzip_write(struct tt_gzip *gzip, FILE *stream, const char *bytes, size_t size, bool last);
