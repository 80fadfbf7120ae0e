/* Writing protocol buffers. */
#pragma once

#include "base/vector.h"
#include "export/printer.h"
#include "profile/varint.h"

/* A message being built, since its length must come before it. All zeros is an empty one. */
struct tt_message {
	TT_VECTOR(uint8_t) bytes;
	bool out_of_memory;
};

enum tt_wire_type {
	TT_WIRE_VARINT = 0,
	TT_WIRE_BYTES = 2
};

static inline void tt_message_append(struct tt_message *message, const void *bytes, size_t size)
{
	message->out_of_memory |= !tt_vector_append(&message->bytes, bytes, size);
}

/* With no field's tag, as in a packed list. */
static inline __attribute__((always_inline)) void tt_message_varint(struct tt_message *message,
								    uint64_t number)
{
	if (!tt_vector_reserve(&message->bytes, message->bytes.count + TT_VARINT_MAX)) {
		message->out_of_memory = true;
		return;
	}
	uint8_t *start = message->bytes.items;
	message->bytes.count =
		(size_t)(tt_put_varint(start + message->bytes.count, number) - start);
}

/* Leaves out a 0, which is what readers assume. */
static inline void tt_message_number(struct tt_message *message, unsigned field, uint64_t number)
{
	if (!number)
		return;
	tt_message_varint(message, field << 3 | TT_WIRE_VARINT);
	tt_message_varint(message, number);
}

/* Moves `inner` into a field of `outer`, and leaves it empty. */
static inline void tt_message_nest(struct tt_message *outer, unsigned field,
				   struct tt_message *inner)
{
	tt_message_varint(outer, field << 3 | TT_WIRE_BYTES);
	tt_message_varint(outer, inner->bytes.count);
	tt_message_append(outer, inner->bytes.items, inner->bytes.count);
	outer->out_of_memory |= inner->out_of_memory;
	inner->bytes.count = 0;
}

static inline void tt_message_free(struct tt_message *message)
{
	tt_vector_free(&message->bytes);
}

/* The outermost message has no length, so its fields are printed one by one, in any order. */
static inline void tt_print_field_head(struct tt_printer *printer, unsigned field,
				       enum tt_wire_type type, uint64_t number_or_length)
{
	if (tt_printer_room(printer, 2 * TT_VARINT_MAX))
		printer->at = (char *)tt_put_varint(
			tt_put_varint((uint8_t *)printer->at, field << 3 | type), number_or_length);
}

/* Leaves the message empty. */
static inline void tt_print_message(struct tt_printer *printer, unsigned field,
				    struct tt_message *message)
{
	tt_print_field_head(printer, field, TT_WIRE_BYTES, message->bytes.count);
	tt_print_bytes(printer, message->bytes.items, message->bytes.count);
	printer->out_of_memory |= message->out_of_memory;
	message->bytes.count = 0;
}
