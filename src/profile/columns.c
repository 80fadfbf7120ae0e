#include "profile/columns.h"

#include "profile/varint.h"

/* A chunk of strings ends with the one that reaches this size. */
#define STRINGS_CHUNK_SIZE (256 * TT_KIB)

/* One field of each item of a run. */
struct fields {
	const struct tt_profile *profile;
	uint8_t *start;
	size_t stride, size;
	struct tt_run run;
};

static struct fields fields_of(const struct tt_table *table, const struct tt_column *column,
			       struct tt_profile *profile, struct tt_run run)
{
	uint8_t *first = tt_table_items(table, profile).bytes + run.first * table->item_size;
	return (struct fields){profile, first + column->offset, table->item_size, column->size,
			       run};
}

static inline void *field_at(struct fields fields, size_t i)
{
	return fields.start + i * fields.stride;
}

static inline uint64_t load(struct fields fields, size_t i)
{
	const void *field = field_at(fields, i);
	if (fields.size == sizeof(uint32_t))
		return *(const uint32_t *)field;
	return fields.size == sizeof(uint64_t) ? *(const uint64_t *)field : *(const bool *)field;
}

static inline void store(struct fields fields, size_t i, uint64_t value)
{
	void *field = field_at(fields, i);
	if (fields.size == sizeof(uint32_t))
		*(uint32_t *)field = tt_saturate32(value);
	else if (fields.size == sizeof(uint64_t))
		*(uint64_t *)field = value;
	else
		*(bool *)field = value != 0;
}

static uint8_t *put_numbers(uint8_t *at, struct fields fields, enum tt_coding coding)
{
	uint64_t memory = 0;
	for (size_t i = 0; i < fields.run.count; i++) {
		uint64_t value = load(fields, i);
		uint64_t code = value;
		if (coding == TT_CODING_PARENT) {
			uint64_t after =
				(uint64_t)tt_stack_in_file(fields.profile, (uint32_t)value) + 1;
			uint32_t node = (uint32_t)(fields.run.first + i);
			code = after == tt_stack_in_file(fields.profile, node) ? 0 : after;
		} else if (coding == TT_CODING_RISING) {
			code = tt_rising_code(&memory, value);
		} else if (coding == TT_CODING_DELTA) {
			code = tt_zigzag(value - memory);
			memory = value;
		}
		at = tt_put_varint(at, code);
	}
	return at;
}

/* Inlined, so that the large tables get a loop with no choices in it. */
static inline __attribute__((always_inline)) bool
take_numbers(struct tt_cursor bytes, struct fields fields, enum tt_coding coding)
{
	uint64_t memory = 0;
	for (size_t i = 0; i < fields.run.count; i++) {
		uint64_t value = tt_take_varint(&bytes);
		if (coding == TT_CODING_PARENT)
			value = (value ? value : fields.run.first + i) - 1;
		else if (coding == TT_CODING_RISING)
			value = tt_rising_index(&memory, value);
		else if (coding == TT_CODING_DELTA)
			value = memory += tt_unzigzag(value);
		store(fields, i, value);
	}
	return !bytes.failed;
}

static uint8_t *put_build_ids(uint8_t *at, struct fields fields)
{
	for (size_t i = 0; i < fields.run.count; i++) {
		const struct tt_build_id *id = field_at(fields, i);
		at = mempcpy(tt_put_varint(at, id->length), id->bytes, id->length);
	}
	return at;
}

static bool take_build_ids(struct tt_cursor bytes, struct fields fields)
{
	for (size_t i = 0; i < fields.run.count; i++) {
		struct tt_build_id *id = field_at(fields, i);
		uint64_t length = tt_cursor_uleb(&bytes);
		const uint8_t *start = tt_cursor_bytes(&bytes, length);
		if (bytes.failed || length > sizeof(id->bytes))
			return false;
		id->length = (uint8_t)length;
		memcpy(id->bytes, start, length);
	}
	return true;
}

static uint8_t *put_texts(uint8_t *at, struct fields fields)
{
	for (size_t i = 0; i < fields.run.count; i++) {
		const char *text = *(const char **)field_at(fields, i);
		at = mempcpy(at, text, strnlen(text, TT_STRING_LIMIT));
		*at++ = '\0';
	}
	return at;
}

/* The strings stay in `bytes`. */
static bool take_texts(struct tt_cursor bytes, struct fields fields)
{
	for (size_t i = 0; i < fields.run.count; i++) {
		size_t before = tt_cursor_left(&bytes);
		*(const char **)field_at(fields, i) = tt_cursor_string(&bytes);
		if (bytes.failed || before - tt_cursor_left(&bytes) > TT_STRING_LIMIT + 1)
			return false;
	}
	return true;
}

bool tt_payload_start(struct tt_payload *payload, struct tt_run run)
{
	tt_bytes *bytes = &payload->bytes;
	if (!tt_vector_reserve(bytes, 2 * TT_VARINT_MAX))
		return false;
	uint8_t *end = tt_put_varint(tt_put_varint(bytes->items, run.first), run.count);
	bytes->count = (size_t)(end - bytes->items);
	payload->break_count = 0;
	return true;
}

/* Shortens a run of strings to suit one chunk, and returns the bytes that they take. */
static size_t fit_strings(const struct tt_profile *profile, struct tt_run *run)
{
	size_t size = 0;
	size_t count = 0;
	while (count < run->count && size < STRINGS_CHUNK_SIZE)
		size += strnlen(profile->strings.items[run->first + count++], TT_STRING_LIMIT) + 1;
	run->count = count;
	return size;
}

static bool put_column(struct tt_payload *payload, struct fields fields, enum tt_coding coding,
		       size_t room)
{
	tt_bytes *bytes = &payload->bytes;
	if (!tt_vector_reserve(bytes, bytes->count + TT_VARINT_MAX + room))
		return false;
	/* The length comes first, so the column is written further on and then moved up. */
	uint8_t *start = bytes->items + bytes->count + TT_VARINT_MAX;
	uint8_t *end = coding == TT_CODING_TEXT	      ? put_texts(start, fields)
		       : coding == TT_CODING_BUILD_ID ? put_build_ids(start, fields)
						      : put_numbers(start, fields, coding);
	size_t length = (size_t)(end - start);
	uint8_t *at = tt_put_varint(bytes->items + bytes->count, length);
	memmove(at, start, length);
	bytes->count = (size_t)(at - bytes->items) + length;
	if (payload->break_count < TT_COUNT(payload->breaks))
		payload->breaks[payload->break_count++] = bytes->count;
	return true;
}

bool tt_columns_encode(const struct tt_table *table, struct tt_profile *profile, struct tt_run *run,
		       struct tt_payload *payload)
{
	run->count = TT_MIN(run->count, TT_RUN_LIMIT);
	size_t text_size = table->kind == TT_CHUNK_STRINGS ? fit_strings(profile, run) : 0;
	const uint32_t *dropped = tt_table_dropped(table, profile);
	size_t first = run->first + (dropped ? *dropped : 0);
	if (!tt_payload_start(payload, (struct tt_run){first, run->count}))
		return false;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct tt_column *column = &table->columns[i];
		/* No number or build ID takes over two bytes more than it does in memory. */
		size_t room = text_size + run->count * (column->size + 2);
		if (!put_column(payload, fields_of(table, column, profile, *run), column->coding,
				room))
			return false;
	}
	return true;
}

static bool take_column(struct tt_cursor bytes, struct fields fields, enum tt_coding coding)
{
	if (coding == TT_CODING_TEXT)
		return take_texts(bytes, fields);
	if (coding == TT_CODING_BUILD_ID)
		return take_build_ids(bytes, fields);
	if (coding == TT_CODING_PARENT && fields.size == sizeof(uint32_t))
		return take_numbers(bytes, fields, TT_CODING_PARENT);
	if (coding == TT_CODING_RISING && fields.size == sizeof(uint32_t))
		return take_numbers(bytes, fields, TT_CODING_RISING);
	return take_numbers(bytes, fields, coding);
}

bool tt_columns_decode(const struct tt_table *table, struct tt_profile *profile, struct tt_run run,
		       struct tt_cursor *columns)
{
	/* A file from an earlier version may lack the last columns, which then stay zero. */
	for (size_t i = 0; i < table->column_count && (!i || tt_cursor_left(columns)); i++) {
		const struct tt_column *column = &table->columns[i];
		struct tt_cursor bytes = tt_cursor_slice(columns, tt_cursor_uleb(columns));
		if (column->coding == TT_CODING_TEXT) {
			size_t size = tt_cursor_left(&bytes);
			char *kept = tt_arena_text(&profile->text, (const char *)bytes.at, size);
			if (!kept)
				return false;
			bytes = tt_cursor_over(kept, size);
		}
		if (!take_column(bytes, fields_of(table, column, profile, run), column->coding))
			tt_cursor_fail(columns);
	}
	return true;
}
