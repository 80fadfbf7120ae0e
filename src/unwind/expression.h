/* The DWARF expressions of call frame information. */
#pragma once

#include "unwind/row.h"

/* The frame that an expression looks at. Each call returns false for what is not known. */
struct tt_expression_frame {
	bool (*read_register)(void *context, unsigned reg, uint64_t *value);
	bool (*read_memory)(void *context, uint64_t address, size_t size, uint64_t *value);
	void *context;
	uint8_t word_size;
};

/* `cfa` starts the stack, or is NULL for the expression that defines it. False when the
 * expression is malformed, runs too long or needs what the frame does not know. */
bool tt_expression_evaluate(const struct tt_place *place, const struct tt_expression_frame *frame,
			    const uint64_t *cfa, uint64_t *result);
