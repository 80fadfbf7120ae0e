#include "source/values/fields.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "kernel/files.h"
#include "source/values/traceevent.h"

#define FORMAT_LIMIT (64 * TT_KIB)

enum shape {
	NUMBERS,
	STRING,
	BYTES, /* Shown as one text, in hexadecimal. */
};

struct tt_field {
	enum shape shape;
	enum tt_value_type type;
	uint32_t offset, size; /* A size of 0 is the rest of the data. */
	uint32_t element_size;
	uint32_t bits; /* Of each element; fewer than its size holds for a system call's int. */
	bool dynamic, relative;
	const char **names; /* One for each number. */
	size_t name_count;
};

static bool is_integer_size(uint32_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool looks_like_address(const struct tt_tep_field *given)
{
	static const char *const names[] = {"ip", "parent_ip", "call_site", "caller", "args"};
	bool named = strstr(given->name, "addr");
	for (size_t i = 0; i < TT_COUNT(names); i++)
		named |= strcmp(given->name, names[i]) == 0;
	return given->flags & TT_TEP_POINTER || (named && strstr(given->type, "long"));
}

static struct tt_field describe(const struct tt_tep_field *given)
{
	bool dynamic = given->flags & TT_TEP_DYNAMIC;
	bool array = dynamic || given->flags & TT_TEP_ARRAY;
	struct tt_field field = {
		.type = looks_like_address(given)      ? TT_VALUE_HEX
			: given->flags & TT_TEP_SIGNED ? TT_VALUE_SIGNED
						       : TT_VALUE_UNSIGNED,
		.offset = (uint32_t)given->offset,
		.size = (uint32_t)given->size,
		.element_size = array ? given->element_size : (uint32_t)given->size,
		.dynamic = dynamic,
		.relative = given->flags & TT_TEP_RELATIVE,
		.name_count = 1,
	};
	field.bits = 8 * field.element_size;
	if (!array && field.size == 8 && strcmp(given->type, "int") == 0) {
		field.type = TT_VALUE_SIGNED;
		field.bits = 32;
	}
	if (array && strstr(given->type, "char") && !strstr(given->type, "unsigned") &&
	    !strchr(given->type, '*'))
		field.shape = STRING;
	else if (!is_integer_size(field.element_size) || (array && field.element_size == 1))
		field.shape = BYTES;
	else if (array)
		field.name_count = dynamic || !field.size ? TT_FIELD_ELEMENT_LIMIT
							  : TT_MIN(field.size / field.element_size,
								   TT_FIELD_ELEMENT_LIMIT);
	return field;
}

static bool add_field(void *context, const struct tt_tep_field *given)
{
	struct tt_fields *fields = context;
	struct tt_field field = describe(given);
	field.names = tt_arena_alloc(&fields->names, (field.name_count + 1) * sizeof(*field.names));
	if (!field.names)
		return false;
	for (size_t i = 0; i < field.name_count; i++) {
		char name[256];
		if (field.name_count > 1)
			(void)snprintf(name, sizeof(name), "%.200s[%zu]", given->name, i);
		else
			(void)snprintf(name, sizeof(name), "%.200s", given->name);
		field.names[i] = tt_arena_text(&fields->names, name, strlen(name));
		if (!field.names[i])
			return false;
	}
	return tt_vector_push(&fields->all, field);
}

struct tt_error *tt_fields_parse(struct tt_fields *fields, const char *format)
{
	return tt_tep_each_field(format, add_field, fields);
}

/* `place` is a pattern for "SUBSYSTEM/NAME". */
static bool read_format(const char *place, uint64_t id, char *format)
{
	char pattern[PATH_MAX];
	(void)snprintf(pattern, sizeof(pattern), "/sys/kernel/{,debug/}tracing/events/%s/id",
		       place);
	glob_t found = {0};
	bool done = false;
	if (glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0)
		for (char **path = found.gl_pathv; *path && !done; path++)
			done = (uint64_t)tt_file_number(*path, -1) == id &&
			       tt_file_text(format, FORMAT_LIMIT, "%.*sformat",
					    (int)(strlen(*path) - strlen("id")), *path);
	globfree(&found);
	return done;
}

struct tt_error *tt_fields_load(struct tt_fields *fields, const char *name, uint64_t id)
{
	TT_AUTO_FREE char *format = malloc(FORMAT_LIMIT);
	TT_AUTO_FREE char *place = strdup(name);
	TT_TRY_ALLOC(format && place);
	char *colon = strchr(place, ':');
	if (colon) {
		*colon = '/';
		*strchrnul(colon, ':') = '\0';
	}
	if (!read_format(place, id, format) && !read_format("*/*", id, format))
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED, "its format cannot be read from tracefs"),
			"`ticktally doctor` says how to get access");
	return tt_fields_parse(fields, format);
}

void tt_fields_free(struct tt_fields *fields)
{
	tt_vector_free(&fields->all);
	tt_arena_free(&fields->names);
}

static struct tt_cursor part_of(struct tt_cursor raw, uint64_t offset, uint64_t size)
{
	tt_cursor_bytes(&raw, offset);
	return tt_cursor_slice(&raw, size);
}

static struct tt_cursor bytes_of(const struct tt_field *field, struct tt_cursor raw)
{
	struct tt_cursor bytes =
		part_of(raw, field->offset, field->size ?: tt_cursor_left(&raw) - field->offset);
	if (!field->dynamic)
		return bytes;
	uint32_t place = tt_cursor_u32(&bytes);
	uint64_t base = field->relative ? (uint64_t)field->offset + field->size : 0;
	return bytes.failed ? bytes : part_of(raw, base + (place & 0xffff), place >> 16);
}

static void give_numbers(const struct tt_field *field, struct tt_cursor bytes,
			 const struct tt_value_sink *sink)
{
	size_t count = TT_MIN(field->name_count, tt_cursor_left(&bytes) / field->element_size);
	uint32_t spare = 64 - field->bits;
	for (size_t i = 0; i < count; i++) {
		uint64_t number = tt_cursor_sized(&bytes, field->element_size);
		if (field->type == TT_VALUE_SIGNED)
			number = (uint64_t)((int64_t)(number << spare) >> spare);
		tt_give_number(sink, field->names[i], field->type, number);
	}
}

static void give_text(const struct tt_field *field, struct tt_cursor bytes,
		      const struct tt_value_sink *sink)
{
	char text[TT_FIELD_TEXT_LIMIT];
	char *at = text;
	while (tt_cursor_left(&bytes) && at + 2 < text + sizeof(text)) {
		uint8_t byte = tt_cursor_u8(&bytes);
		if (field->shape == BYTES) {
			*at++ = "0123456789abcdef"[byte >> 4];
			*at++ = "0123456789abcdef"[byte & 15];
		} else if (byte) {
			*at++ = (char)byte;
		} else {
			break;
		}
	}
	*at = '\0';
	tt_give_text(sink, field->names[0], text);
}

void tt_fields_decode(const struct tt_fields *fields, struct tt_cursor raw,
		      const struct tt_value_sink *sink)
{
	tt_vector_each(field, &fields->all) {
		struct tt_cursor bytes = bytes_of(field, raw);
		if (!bytes.failed)
			(field->shape == NUMBERS ? give_numbers : give_text)(field, bytes, sink);
	}
}
