/* The records of .eh_frame and .debug_frame: a CIE holds what many functions share, and an FDE
 * describes one function. */
#pragma once

#include "object/elf.h"
#include "unwind/row.h"

struct tt_cie {
	uint64_t offset;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint8_t address_size;
	uint8_t address_encoding; /* DW_EH_PE_* */
	bool has_augmentation_data;
	struct tt_unwind_row initial_row;
};

/* Linkers merge the CIEs of .eh_frame into two or three. */
#define TT_CIE_CACHE_SIZE 6

struct tt_frame_section {
	struct tt_span span;
	uint8_t word_size;
	bool is_debug_frame;
	size_t cies_parsed;
	struct tt_cie cies[TT_CIE_CACHE_SIZE];
};

struct tt_fde {
	uint64_t start, end;
	const struct tt_cie *cie; /* Valid until the section's next FDE is read. */
	struct tt_cursor instructions;
};

/* False when the record at `offset` is a CIE, malformed, or for code that the linker dropped. */
bool tt_fde_read(struct tt_frame_section *section, uint64_t offset, struct tt_fde *fde);
/* Moves `offset` past its record. False at the end of the section. */
bool tt_frame_section_skip(const struct tt_frame_section *section, uint64_t *offset);
/* Reads a DW_EH_PE_* pointer through a cursor that lies within `span`. */
uint64_t tt_encoded_pointer(struct tt_cursor *cursor, const struct tt_span *span, uint8_t encoding,
			    uint8_t word_size);

static inline uint64_t tt_word_mask(unsigned word_size)
{
	return word_size == 4 ? UINT32_MAX : UINT64_MAX;
}
