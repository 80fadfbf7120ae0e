/* Bytes written as hex, and rows written as text, such as "cfa=r7+16 r6=[cfa-16] r16=[cfa-8]". */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "unwind/row.h"

static inline size_t parse_hex(const char *text, uint8_t *bytes)
{
	size_t length = 0;
	for (text += strspn(text, " "); *text; text += 2 + strspn(text + 2, " "))
		bytes[length++] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
	return length;
}

static inline void print_place(FILE *out, const struct tt_place *place)
{
	if (place->kind == TT_PLACE_UNDEFINED)
		fputs("lost", out);
	else if (place->kind == TT_PLACE_AT_OFFSET)
		fprintf(out, "[cfa%+" PRId64 "]", place->offset);
	else if (place->kind == TT_PLACE_IS_OFFSET)
		fprintf(out, "cfa%+" PRId64, place->offset);
	else if (place->kind == TT_PLACE_AT_REGISTER)
		fprintf(out, "[r%d%+" PRId64 "]", place->reg, place->offset);
	else if (place->kind == TT_PLACE_IS_REGISTER)
		fprintf(out, "r%d%+" PRId64, place->reg, place->offset);
	else if (!place->expression_length)
		fprintf(out, "[r%d%+d]%+d", place->reg, place->loaded.slot, place->loaded.addend);
	else
		fprintf(out, place->kind == TT_PLACE_AT_EXPRESSION ? "[%u bytes]" : "%u bytes",
			place->expression_length);
}

/* Of the columns in the set, those that are not SAME. Valid until the next call. */
static inline const char *row_text(const struct tt_unwind_row *row, uint64_t columns)
{
	static char text[2048];
	FILE *out = fmemopen(text, sizeof(text), "w");
	fputs(row->signal_frame ? "signal cfa=" : "cfa=", out);
	print_place(out, &row->cfa);
	for (unsigned column = 0; column < TT_REGISTER_COUNT; column++) {
		if (!(columns >> column & 1) || row->registers[column].kind == TT_PLACE_SAME)
			continue;
		fprintf(out, " r%u=", column);
		print_place(out, &row->registers[column]);
	}
	fclose(out);
	return text;
}
