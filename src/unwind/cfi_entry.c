#include "unwind/cfi_entry.h"

#include <dwarf.h>

#include "unwind/cfi_program.h"

enum {
	FORMAT_BITS = 0x0f,
	BASE_BITS = 0x70,
	/* Real ones have a few dozen bytes. Each FDE may need its CIE parsed anew. */
	LARGEST_CIE = 1024,
};

struct record {
	struct tt_cursor body;
	bool is_cie;
	uint64_t cie_offset;
};

static uint64_t read_formatted(struct tt_cursor *cursor, uint8_t encoding, uint8_t word_size)
{
	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)tt_cursor_u32(cursor);
	case DW_EH_PE_absptr:
	case DW_EH_PE_signed:
		return tt_cursor_sized(cursor, word_size);
	case DW_EH_PE_uleb128:
		return tt_cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return (uint64_t)tt_cursor_sleb(cursor);
	case DW_EH_PE_udata2:
		return tt_cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)tt_cursor_u16(cursor);
	case DW_EH_PE_udata4:
		return tt_cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return tt_cursor_u64(cursor);
	default:
		tt_cursor_fail(cursor);
		return 0;
	}
}

uint64_t tt_encoded_pointer(struct tt_cursor *cursor, const struct tt_span *span, uint8_t encoding,
			    uint8_t word_size)
{
	uint64_t here = span->address + (uint64_t)(cursor->at - span->bytes.at);
	uint64_t base = 0;
	switch (encoding & BASE_BITS) {
	case DW_EH_PE_absptr:
		break;
	case DW_EH_PE_pcrel:
		base = here;
		break;
	case DW_EH_PE_datarel:
		base = span->address;
		break;
	case DW_EH_PE_aligned:
		tt_cursor_bytes(cursor, -here & (word_size - 1U));
		break;
	default:
		tt_cursor_fail(cursor);
	}
	/* Zero is the null pointer, whatever it is relative to. */
	uint64_t value = read_formatted(cursor, encoding, word_size);
	return value ? (base + value) & tt_word_mask(word_size) : 0;
}

static uint64_t offset_of(const struct tt_frame_section *section, const uint8_t *byte)
{
	return (uint64_t)(byte - section->span.bytes.at);
}

static inline bool read_record(const struct tt_frame_section *section, uint64_t offset,
			       struct record *record)
{
	struct tt_cursor cursor = section->span.bytes;
	tt_cursor_bytes(&cursor, offset);
	uint64_t length = tt_cursor_u32(&cursor);
	bool is_64_bit = length == UINT32_MAX;
	if (is_64_bit)
		length = tt_cursor_u64(&cursor);
	record->body = tt_cursor_slice(&cursor, length);
	if (cursor.failed)
		return false;

	uint64_t id_offset = offset_of(section, record->body.at);
	uint64_t id = is_64_bit ? tt_cursor_u64(&record->body) : tt_cursor_u32(&record->body);
	if (section->is_debug_frame) {
		record->is_cie = id == (is_64_bit ? UINT64_MAX : UINT32_MAX);
		record->cie_offset = id;
	} else {
		record->is_cie = id == 0;
		record->cie_offset = id_offset - id;
	}
	/* An empty record ends .eh_frame, but is only padding in .debug_frame. */
	return !record->body.failed || section->is_debug_frame;
}

bool tt_frame_section_skip(const struct tt_frame_section *section, uint64_t *offset)
{
	struct record record;
	if (!read_record(section, *offset, &record))
		return false;
	*offset = offset_of(section, record.body.end);
	return true;
}

static bool parse_augmentation(const struct tt_frame_section *section, const char *letters,
			       struct tt_cursor *body, struct tt_cie *cie)
{
	struct tt_cursor data = {.at = body->at, .end = body->at};
	cie->has_augmentation_data = *letters == 'z';
	if (cie->has_augmentation_data) {
		data = tt_cursor_slice(body, tt_cursor_uleb(body));
		letters++;
	}
	for (; *letters; letters++) {
		switch (*letters) {
		case 'R':
			cie->address_encoding = tt_cursor_u8(&data);
			break;
		case 'P': /* The personality routine. */
			tt_encoded_pointer(&data, &section->span, tt_cursor_u8(&data),
					   cie->address_size);
			break;
		case 'L': /* The encoding of exception tables. */
			tt_cursor_u8(&data);
			break;
		case 'S':
			cie->initial_row.signal_frame = true;
			break;
		case 'B': /* arm64: return addresses are signed with the second key. */
		case 'G': /* arm64: the frame's memory is tagged. */
			break;
		default:
			return cie->has_augmentation_data && !data.failed;
		}
	}
	return !data.failed;
}

static bool parse_cie(const struct tt_frame_section *section, uint64_t offset, struct tt_cie *cie)
{
	struct record record;
	if (!read_record(section, offset, &record) || !record.is_cie ||
	    tt_cursor_left(&record.body) > LARGEST_CIE)
		return false;
	struct tt_cursor *body = &record.body;
	*cie = (struct tt_cie){.offset = offset, .address_size = section->word_size};

	uint8_t version = tt_cursor_u8(body);
	if (version != 1 && version != 3 && version != 4)
		return false;
	const char *augmentation = tt_cursor_string(body);
	if (version == 4) {
		cie->address_size = tt_cursor_u8(body);
		uint8_t segment_size = tt_cursor_u8(body);
		if (segment_size || (cie->address_size != 4 && cie->address_size != 8))
			return false;
	}
	cie->code_alignment = tt_cursor_uleb(body);
	cie->data_alignment = tt_cursor_sleb(body);
	uint64_t return_column = version == 1 ? tt_cursor_u8(body) : tt_cursor_uleb(body);
	cie->initial_row.return_column = (uint8_t)return_column;
	cie->initial_row.cfa.kind = TT_PLACE_UNDEFINED;
	return return_column < TT_REGISTER_COUNT &&
	       parse_augmentation(section, augmentation, body, cie) && !body->failed &&
	       tt_cfi_run_initial(&section->span, cie, *body);
}

static const struct tt_cie *find_cie(struct tt_frame_section *section, uint64_t offset)
{
	for (size_t i = 0; i < TT_MIN(section->cies_parsed, TT_CIE_CACHE_SIZE); i++)
		if (section->cies[i].offset == offset)
			return &section->cies[i];
	struct tt_cie cie;
	if (!parse_cie(section, offset, &cie))
		return NULL;
	struct tt_cie *slot = &section->cies[section->cies_parsed++ % TT_CIE_CACHE_SIZE];
	*slot = cie;
	return slot;
}

bool tt_fde_read(struct tt_frame_section *section, uint64_t offset, struct tt_fde *fde)
{
	struct record record;
	if (!read_record(section, offset, &record) || record.is_cie || record.body.failed)
		return false;
	const struct tt_cie *cie = find_cie(section, record.cie_offset);
	if (!cie)
		return false;
	struct tt_cursor *body = &record.body;
	uint64_t start =
		tt_encoded_pointer(body, &section->span, cie->address_encoding, cie->address_size);
	uint64_t length = read_formatted(body, cie->address_encoding, cie->address_size);
	if (cie->has_augmentation_data)
		tt_cursor_bytes(body, tt_cursor_uleb(body));
	*fde = (struct tt_fde){start, start + length, cie, *body};
	/* Linkers leave the entries of dropped functions at the first or the last address. */
	return !body->failed && start && length &&
	       length <= tt_word_mask(cie->address_size) - start;
}
