/* Buffered output for the formats, without stdio's cost for each call. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "analysis/keys.h"
#include "base/arena.h"
#include "base/error.h"
#include "export/gzip.h"

/* Start from {.stream = …}, with `gzip` if wanted. Nothing reports a failure before the end. */
struct tt_printer {
	FILE *stream; /* Until there is one, everything is kept. */
	bool gzip;
	struct tt_gzip written;
	struct tt_packing *packing;
	char *start, *at, *end;
	bool out_of_memory;
};

/* Writes what is left, and frees the buffer. A failed write shows in ferror of the stream. */
struct tt_error *tt_printer_finish(struct tt_printer *printer);
/* For TT_CLEANUP: drops what is left. */
void tt_printer_free(struct tt_printer *printer);
/* Whether going on is pointless. */
bool tt_printer_failed(const struct tt_printer *printer);

bool tt_printer_make_room(struct tt_printer *printer, size_t size);

/* Whether `size` bytes can be written at `printer->at`. */
static inline bool tt_printer_room(struct tt_printer *printer, size_t size)
{
	return TT_LIKELY(printer->at && size <= (size_t)(printer->end - printer->at)) ||
	       tt_printer_make_room(printer, size);
}

static inline void tt_print_bytes(struct tt_printer *printer, const void *bytes, size_t size)
{
	if (size && tt_printer_room(printer, size))
		printer->at = mempcpy(printer->at, bytes, size);
}

static inline void tt_print(struct tt_printer *printer, const char *text)
{
	tt_print_bytes(printer, text, strlen(text));
}

static inline void tt_print_char(struct tt_printer *printer, char character)
{
	tt_print_bytes(printer, &character, 1);
}

/* With zeros in front, up to `width` digits. */
void tt_print_padded(struct tt_printer *printer, uint64_t number, size_t width);
void tt_print_hex(struct tt_printer *printer, uint64_t number);

static inline void tt_print_number(struct tt_printer *printer, uint64_t number)
{
	tt_print_padded(printer, number, 1);
}

/* As a quoted string that is also safe within a page's <script>. Unsafe bytes read \xNN. */
void tt_print_json(struct tt_printer *printer, const char *text);

/* A copy of a name with each unsafe byte spelt \xNN; NULL when memory runs out. */
char *tt_spell(struct tt_arena *arena, const char *name);
/* A process's name as JSON, with its rank and host where the recording has several. */
void tt_print_process_json(struct tt_printer *printer, const struct tt_profile *profile,
			   uint32_t process);
