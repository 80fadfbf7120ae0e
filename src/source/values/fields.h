/* The fields of a tracepoint's samples. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "source/values/sink.h"

enum {
	TT_FIELD_ELEMENT_LIMIT = 64, /* Of an array; later ones are left out. */
	TT_FIELD_TEXT_LIMIT = 4096,  /* Bytes, with the final NUL. */
};

/* All zeros has no fields. */
struct tt_fields {
	TT_VECTOR(struct tt_field) all;
	struct tt_arena names;
};

/* From the text of a `format` file. */
struct tt_error *tt_fields_parse(struct tt_fields *fields, const char *format);
/* From the running kernel. `name` only shortens the search. */
struct tt_error *tt_fields_load(struct tt_fields *fields, const char *name, uint64_t id);
void tt_fields_free(struct tt_fields *fields);
/* Gives the fields that lie wholly within a sample's raw data. */
void tt_fields_decode(const struct tt_fields *fields, struct tt_cursor raw,
		      const struct tt_value_sink *sink);
