/* DWARF expressions, for each word size, with and without a CFA. */
#include "unwind/expression.h"

#include "fuzz/harness.h"

static bool read_register(void *context, unsigned reg, uint64_t *value)
{
	(void)context;
	REQUIRE(reg < TT_REGISTER_COUNT);
	*value = reg % 2 ? 0x1000 * reg : UINT64_MAX << reg;
	return reg != 9;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *value)
{
	(void)context;
	REQUIRE(size >= 1 && size <= sizeof(*value));
	*value = tt_hash_u64(address) >> (64 - 8 * size);
	return address % 16 != 15;
}

void fuzz_expression(struct tt_cursor input)
{
	struct tt_place place = {.kind = TT_PLACE_IS_EXPRESSION,
				 .expression_length = (uint32_t)tt_cursor_left(&input),
				 .expression = input.at};
	if (!place.expression_length)
		return; /* That stands for another kind of place. */
	const uint64_t cfa = 0x7fff0000;
	for (unsigned way = 0; way < 4; way++) {
		struct tt_expression_frame frame = {read_register, read_memory, NULL,
						    way & 1 ? 4 : 8};
		uint64_t result;
		if (!tt_expression_evaluate(&place, &frame, way & 2 ? &cfa : NULL, &result))
			continue;
		REQUIRE(frame.word_size == 8 || result <= UINT32_MAX);
		fuzz_accept();
	}
}
