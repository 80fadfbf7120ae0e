/* The part of libtraceevent's binary interface that we use. It is loaded at run time, so neither
 * the library nor its headers are needed to build. */
#pragma once

#include "base/error.h"

enum {
	TT_TEP_ARRAY = 1,
	TT_TEP_POINTER = 2,
	TT_TEP_SIGNED = 4,
	TT_TEP_DYNAMIC = 16,   /* The field holds the length and the place of the data. */
	TT_TEP_RELATIVE = 256, /* That place counts from the field's end. */
};

struct tt_tep_field {
	struct tt_tep_field *next;
	void *event;
	char *type, *name, *alias;
	int offset, size;
	unsigned array_length, element_size;
	unsigned long flags;
};

/* Calls `take` for each field of a tracepoint's `format` file, but the common ones. */
struct tt_error *tt_tep_each_field(const char *format,
				   bool (*take)(void *context, const struct tt_tep_field *field),
				   void *context);
