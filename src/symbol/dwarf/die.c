#include "symbol/dwarf/die.h"

#include <dwarf.h>

#include "symbol/dwarf/unit.h"

#define VARIABLE_SIZE UINT8_MAX
/* More than any real abbreviation or its entry takes; it bounds the work for each entry. */
#define MOST_FIELDS 256
#define LONGEST_ABBREVIATION (8 * TT_KIB)

struct tt_field {
	uint64_t constant; /* For DW_FORM_implicit_const. */
	uint32_t form;
	uint8_t attribute;
	uint8_t size;
};

struct tt_abbreviation {
	uint64_t code;
	uint32_t tag;
	uint32_t present;
	uint32_t first_field, field_count;
	uint32_t size; /* Of all the fields of fixed size. */
	bool has_children;
	bool variable;
};

static enum tt_attribute attribute_of(uint64_t name)
{
	static const uint8_t standard[] = {
		[DW_AT_sibling] = TT_AT_SIBLING,
		[DW_AT_name] = TT_AT_NAME,
		[DW_AT_linkage_name] = TT_AT_LINKAGE_NAME,
		[DW_AT_low_pc] = TT_AT_LOW_PC,
		[DW_AT_high_pc] = TT_AT_HIGH_PC,
		[DW_AT_ranges] = TT_AT_RANGES,
		[DW_AT_abstract_origin] = TT_AT_ABSTRACT_ORIGIN,
		[DW_AT_specification] = TT_AT_SPECIFICATION,
		[DW_AT_decl_file] = TT_AT_DECL_FILE,
		[DW_AT_decl_line] = TT_AT_DECL_LINE,
		[DW_AT_call_file] = TT_AT_CALL_FILE,
		[DW_AT_call_line] = TT_AT_CALL_LINE,
		[DW_AT_language] = TT_AT_LANGUAGE,
		[DW_AT_stmt_list] = TT_AT_STMT_LIST,
		[DW_AT_comp_dir] = TT_AT_COMP_DIR,
		[DW_AT_dwo_name] = TT_AT_DWO_NAME,
		[DW_AT_addr_base] = TT_AT_ADDR_BASE,
		[DW_AT_str_offsets_base] = TT_AT_STR_OFFSETS_BASE,
		[DW_AT_rnglists_base] = TT_AT_RNGLISTS_BASE,
	};
	switch (name) {
	case DW_AT_MIPS_linkage_name:
		return TT_AT_LINKAGE_NAME;
	case DW_AT_GNU_dwo_name:
		return TT_AT_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return TT_AT_DWO_ID;
	case DW_AT_GNU_addr_base:
		return TT_AT_ADDR_BASE;
	case DW_AT_GNU_ranges_base:
		return TT_AT_GNU_RANGES_BASE;
	default:
		return name < TT_COUNT(standard) ? standard[name] : TT_AT_OTHER;
	}
}

static uint8_t size_of(const struct tt_encoding *encoding, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return encoding->address_size;
	case DW_FORM_ref_addr:
		return encoding->version == 2 ? encoding->address_size : encoding->offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return encoding->offset_size;
	default:
		return VARIABLE_SIZE;
	}
}

static uint64_t read_fixed(struct tt_cursor *cursor, uint8_t size)
{
	if (size == 3) {
		uint64_t first = tt_cursor_u8(cursor), rest = tt_cursor_u16(cursor);
		return cursor->swap != TT_HOST_BIG_ENDIAN ? first << 16 | rest : rest << 8 | first;
	}
	if (size && size <= 8)
		return tt_cursor_sized(cursor, size);
	tt_cursor_bytes(cursor, size);
	return 0;
}

/* Blocks are passed over and have no value. */
static struct tt_value read_variable(struct tt_cursor *cursor, uint64_t form)
{
	struct tt_value value = {.form = (uint32_t)form};
	switch (form) {
	case DW_FORM_string:
		value.text = tt_cursor_string(cursor);
		break;
	case DW_FORM_sdata:
		value.number = (uint64_t)tt_cursor_sleb(cursor);
		break;
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		value.number = tt_cursor_uleb(cursor);
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		tt_cursor_bytes(cursor, tt_cursor_uleb(cursor));
		break;
	case DW_FORM_block1:
		tt_cursor_bytes(cursor, tt_cursor_u8(cursor));
		break;
	case DW_FORM_block2:
		tt_cursor_bytes(cursor, tt_cursor_u16(cursor));
		break;
	case DW_FORM_block4:
		tt_cursor_bytes(cursor, tt_cursor_u32(cursor));
		break;
	default:
		value.form = 0;
		tt_cursor_fail(cursor);
	}
	return value;
}

struct tt_value tt_read_value(struct tt_cursor *cursor, const struct tt_encoding *encoding,
			      uint64_t form)
{
	if (form == DW_FORM_indirect)
		form = tt_cursor_uleb(cursor);
	uint8_t size = size_of(encoding, form);
	if (size == VARIABLE_SIZE)
		return read_variable(cursor, form);
	return (struct tt_value){.number = read_fixed(cursor, size), .form = (uint32_t)form};
}

static bool decode_fields(struct tt_unit *unit, struct tt_cursor *bytes,
			  struct tt_abbreviation *abbreviation)
{
	for (; abbreviation->field_count < MOST_FIELDS; abbreviation->field_count++) {
		uint64_t name = tt_cursor_uleb(bytes);
		struct tt_field field = {.form = (uint32_t)tt_cursor_uleb(bytes)};
		if (!name)
			return !bytes->failed;
		if (field.form == DW_FORM_implicit_const)
			field.constant = (uint64_t)tt_cursor_sleb(bytes);
		field.attribute = (uint8_t)attribute_of(name);
		field.size = size_of(&unit->encoding, field.form);
		abbreviation->present |= 1U << field.attribute;
		if (field.size == VARIABLE_SIZE)
			abbreviation->variable = true;
		else
			abbreviation->size += field.size;
		if (!tt_names_check(unit->dwarf->names,
				    tt_vector_push(&unit->abbreviations.fields, field)))
			return false;
	}
	return false;
}

static bool decode_next(struct tt_unit *unit)
{
	struct tt_abbreviations *table = &unit->abbreviations;
	struct tt_cursor bytes =
		tt_dwarf_at(unit->dwarf, TT_DEBUG_ABBREV, table->next, LONGEST_ABBREVIATION);
	const uint8_t *start = bytes.at;
	struct tt_abbreviation abbreviation = {.code = tt_cursor_uleb(&bytes)};
	abbreviation.tag = (uint32_t)tt_cursor_uleb(&bytes);
	abbreviation.has_children = tt_cursor_u8(&bytes);
	abbreviation.first_field = (uint32_t)table->fields.count;
	if (!abbreviation.code || !abbreviation.tag || !decode_fields(unit, &bytes, &abbreviation))
		return false;
	table->next += (uint64_t)(bytes.at - start);
	uint32_t position = (uint32_t)table->list.count;
	return tt_names_check(unit->dwarf->names,
			      tt_vector_push(&table->list, abbreviation) &&
				      (abbreviation.code == position + 1 ||
				       tt_map_put(&table->index, abbreviation.code, position)));
}

static const struct tt_abbreviation *find_abbreviation(struct tt_unit *unit, uint64_t code)
{
	struct tt_abbreviations *table = &unit->abbreviations;
	for (;; table->ended = !decode_next(unit)) {
		if (TT_LIKELY(code <= table->list.count &&
			      table->list.items[code - 1].code == code))
			return &table->list.items[code - 1];
		uint32_t position = tt_map_get(&table->index, code);
		if (position != TT_NONE)
			return &table->list.items[position];
		if (table->ended)
			return NULL;
	}
}

static void read_fields(const struct tt_unit *unit, const struct tt_abbreviation *abbreviation,
			struct tt_cursor *cursor, struct tt_die *die)
{
	for (size_t i = 0; i < abbreviation->field_count; i++) {
		const struct tt_field *field =
			&unit->abbreviations.fields.items[abbreviation->first_field + i];
		struct tt_value *value = &die->values[field->attribute];
		if (field->size == VARIABLE_SIZE) {
			*value = tt_read_value(cursor, &unit->encoding, field->form);
		} else if (field->attribute == TT_AT_OTHER) {
			tt_cursor_bytes(cursor, field->size);
		} else {
			value->number =
				field->size ? read_fixed(cursor, field->size) : field->constant;
			value->form = field->form;
		}
	}
	die->present = abbreviation->present;
}

static inline bool read_entry(struct tt_unit *unit, struct tt_cursor *cursor, struct tt_die *die,
			      bool skim)
{
	if (!tt_cursor_left(cursor))
		return false;
	die->offset = (uint64_t)(cursor->at - unit->bytes.at);
	die->tag = die->present = 0;
	die->has_children = false;
	uint64_t code = tt_cursor_uleb(cursor);
	const struct tt_abbreviation *abbreviation = code ? find_abbreviation(unit, code) : NULL;
	if (abbreviation) {
		die->tag = abbreviation->tag;
		die->has_children = abbreviation->has_children;
		bool has_code = abbreviation->present & (1U << TT_AT_LOW_PC | 1U << TT_AT_RANGES);
		if (skim && !has_code && !abbreviation->has_children && !abbreviation->variable)
			tt_cursor_bytes(cursor, abbreviation->size);
		else
			read_fields(unit, abbreviation, cursor, die);
	} else if (code) {
		tt_cursor_fail(cursor);
	}
	return tt_dwarf_check(unit->dwarf, cursor);
}

bool tt_die_read(struct tt_unit *unit, struct tt_cursor *cursor, struct tt_die *die)
{
	return read_entry(unit, cursor, die, false);
}

bool tt_die_skim(struct tt_unit *unit, struct tt_cursor *cursor, struct tt_die *die)
{
	return read_entry(unit, cursor, die, true);
}

bool tt_die_skip_children(const struct tt_unit *unit, struct tt_cursor *cursor,
			  const struct tt_die *die)
{
	uint64_t sibling = tt_die_number(die, TT_AT_SIBLING);
	if (sibling < (uint64_t)(cursor->at - unit->bytes.at) ||
	    sibling > tt_cursor_left(&unit->bytes) ||
	    die->values[TT_AT_SIBLING].form == DW_FORM_ref_addr)
		return false;
	cursor->at = unit->bytes.at + sibling;
	return true;
}
