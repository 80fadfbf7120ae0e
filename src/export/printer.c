#include "export/printer.h"

#include <endian.h>
#include <ticktally/text.h>

#include "kernel/worker.h"

#define BUFFER_SIZE (128 * TT_KIB)
/* An output that fits is compressed at once, which is quicker and gives a smaller file. */
#define GZIP_BUFFER_SIZE TT_MIB
enum {
	MOST_DIGITS = 20
};

/* Compresses one full buffer while the printer fills the other. */
struct tt_packing {
	struct tt_worker worker;
	struct tt_gzip *gzip;
	struct piece {
		char *bytes, *packed;
		size_t size, capacity, packed_size;
		bool failed;
	} pieces[2];
};

static void pack_piece(void *context, size_t slot)
{
	struct tt_packing *packing = context;
	struct piece *piece = &packing->pieces[slot];
	FILE *stream = open_memstream(&piece->packed, &piece->packed_size);
	piece->failed = !stream ||
			!tt_gzip_write(packing->gzip, stream, piece->bytes, piece->size, false) ||
			ferror(stream);
	piece->failed |= stream && fclose(stream) != 0;
}

/* The caller's thread does the writing, so that errors and SIGPIPE are its own. */
static void write_piece(struct tt_printer *printer, struct piece *piece)
{
	printer->out_of_memory |= piece->failed;
	if (piece->packed)
		(void)fwrite(piece->packed, 1, piece->packed_size, printer->stream);
	free(TT_TAKE(piece->packed));
}

/* Leaves the printer with the other buffer, which at first is none. */
static void pack_aside(struct tt_printer *printer)
{
	struct tt_packing *packing = printer->packing;
	struct piece *piece = &packing->pieces[packing->worker.slot];
	*piece = (struct piece){.bytes = printer->start,
				.size = (size_t)(printer->at - printer->start),
				.capacity = (size_t)(printer->end - printer->start)};
	tt_worker_hand_over(&packing->worker);
	piece = &packing->pieces[packing->worker.slot];
	write_piece(printer, piece);
	printer->start = printer->at = TT_TAKE(piece->bytes);
	printer->end = printer->start ? printer->start + piece->capacity : NULL;
}

static bool start_packing(struct tt_printer *printer)
{
	struct tt_packing *packing = printer->packing = malloc(sizeof(*packing));
	if (packing)
		*packing = (struct tt_packing){{pack_piece, packing, TT_COUNT(packing->pieces)},
					       &printer->written};
	return packing;
}

static void flush(struct tt_printer *printer, bool last)
{
	if (printer->gzip && !last && (printer->packing || start_packing(printer))) {
		pack_aside(printer);
		return;
	}
	if (printer->packing) {
		tt_worker_stop(&printer->packing->worker);
		write_piece(printer, &printer->packing->pieces[!printer->packing->worker.slot]);
	}
	size_t size = (size_t)(printer->at - printer->start);
	if (printer->gzip)
		printer->out_of_memory |= !tt_gzip_write(&printer->written, printer->stream,
							 printer->start, size, last);
	else if (size)
		(void)fwrite(printer->start, 1, size, printer->stream);
	printer->at = printer->start;
}

bool tt_printer_make_room(struct tt_printer *printer, size_t size)
{
	if (printer->stream && printer->at != printer->start &&
	    (!printer->gzip || (size_t)(printer->end - printer->start) >= GZIP_BUFFER_SIZE))
		flush(printer, false);
	size_t used = (size_t)(printer->at - printer->start);
	size_t capacity = (size_t)(printer->end - printer->start);
	if (capacity && size <= capacity - used)
		return true;
	capacity = TT_MAX(TT_MAX(2 * capacity, used + size), BUFFER_SIZE);
	char *grown = printer->out_of_memory ? NULL : realloc(printer->start, capacity);
	if (!grown) {
		printer->out_of_memory = true;
		return false;
	}
	printer->start = grown;
	printer->at = grown + used;
	printer->end = grown + capacity;
	return true;
}

struct tt_error *tt_printer_finish(struct tt_printer *printer)
{
	if (!printer->out_of_memory)
		flush(printer, true);
	tt_printer_free(printer);
	TT_TRY_ALLOC(!printer->out_of_memory);
	return NULL;
}

void tt_printer_free(struct tt_printer *printer)
{
	struct tt_packing *packing = TT_TAKE(printer->packing);
	if (packing)
		tt_worker_stop(&packing->worker);
	for (size_t i = 0; packing && i < TT_COUNT(packing->pieces); i++) {
		free(packing->pieces[i].bytes);
		free(packing->pieces[i].packed);
	}
	free(packing);
	free(printer->start);
	printer->start = printer->at = printer->end = NULL;
}

bool tt_printer_failed(const struct tt_printer *printer)
{
	return printer->out_of_memory || ferror_unlocked(printer->stream);
}

static inline void print_in_base(struct tt_printer *printer, uint64_t number, unsigned base,
				 size_t width)
{
	/* Copying a fixed size is quicker, so the digits end in the middle. */
	char digits[2 * MOST_DIGITS] = {0};
	size_t count = 0;
	for (; (number || count < width) && count < MOST_DIGITS; number /= base)
		digits[MOST_DIGITS - ++count] = "0123456789abcdef"[number % base];
	if (!tt_printer_room(printer, MOST_DIGITS))
		return;
	memcpy(printer->at, digits + MOST_DIGITS - count, MOST_DIGITS);
	printer->at += count;
}

/* The digits of a number under 10^8, one to a byte, with the first in the lowest. Each step halves
 * all the groups of digits at once. */
static inline uint64_t eight_digits(uint64_t number)
{
	uint64_t fours = number / 10000 | number % 10000 << 32;
	uint64_t hundreds = fours * 10486 >> 20 & 0x7f0000007f;
	uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;
	return tens | (twos - 10 * tens) << 8;
}

void tt_print_padded(struct tt_printer *printer, uint64_t number, size_t width)
{
	if (TT_UNLIKELY(number >= 100000000 || width - 1 >= sizeof(uint64_t))) {
		print_in_base(printer, number, 10, width);
		return;
	}
	uint64_t digits = eight_digits(number);
	unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << (64 - 8 * width)) / 8;
	uint64_t text = htole64((digits | 0x3030303030303030) >> 8 * zeros);
	if (!tt_printer_room(printer, sizeof(text)))
		return;
	memcpy(printer->at, &text, sizeof(text));
	printer->at += sizeof(text) - zeros;
}

void tt_print_hex(struct tt_printer *printer, uint64_t number)
{
	print_in_base(printer, number, 16, 1);
}

static void print_safe_json(struct tt_printer *printer, const char *text, const char *end)
{
	for (const char *at = text; at < end; at++) {
		if (*at == '<')
			tt_print(printer, "\\u003c");
		else if (*at == '"' || *at == '\\')
			tt_print_bytes(printer, (char[]){'\\', *at}, 2);
		else
			tt_print_char(printer, *at);
	}
}

void tt_print_json(struct tt_printer *printer, const char *text)
{
	tt_print_char(printer, '"');
	while (*text) {
		const char *unsafe = text + tt_text_safe_length(text);
		print_safe_json(printer, text, unsafe);
		text = unsafe;
		if (!*unsafe)
			break;
		tt_print(printer, "\\\\x");
		print_in_base(printer, (unsigned char)*text++, 16, 2);
	}
	tt_print_char(printer, '"');
}

char *tt_spell(struct tt_arena *arena, const char *name)
{
	size_t length = tt_text_safe_length(name);
	if (!name[length])
		return tt_arena_text(arena, name, length);
	length = tt_text_escape(NULL, 0, name);
	char *text = tt_arena_alloc(arena, length + 1);
	if (text)
		tt_text_escape(text, length + 1, name);
	return text;
}

void tt_print_process_json(struct tt_printer *printer, const struct tt_profile *profile,
			   uint32_t process)
{
	TT_CLEANUP(tt_arena_free) struct tt_arena text = {0};
	const char *name = tt_profile_text(profile, profile->processes.items[process].name);
	name = tt_placed_name(profile, process, name, &text);
	printer->out_of_memory |= !name;
	tt_print_json(printer, name ?: "");
}
