#include "print/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <ticktally/text.h>

#include "print/terminal.h"

/* Values nested deeper than this share their parent's line, so a table has a row to a line. */
enum {
	DEEPEST_LINE = 2
};

/* For short texts, far quicker than stdio's calls. */
static void put_text(FILE *stream, const char *text)
{
	for (; *text; text++)
		putc_unlocked(*text, stream);
}

static void write_safe_run(FILE *stream, const char *text, size_t length)
{
	size_t start = 0;
	for (size_t at = 0; at < length; at++)
		if (text[at] == '"' || text[at] == '\\') {
			fwrite_unlocked(text + start, 1, at - start, stream);
			fputc_unlocked('\\', stream);
			start = at;
		}
	fwrite_unlocked(text + start, 1, length - start, stream);
}

static void write_string(FILE *stream, const char *text)
{
	fputc_unlocked('"', stream);
	for (; *text >= ' ' && *text <= '~' && *text != '"' && *text != '\\'; text++)
		putc_unlocked(*text, stream);
	while (*text) {
		size_t safe = tt_text_safe_length(text);
		write_safe_run(stream, text, safe);
		text += safe;
		if (!*text)
			break;
		uint32_t code;
		size_t length = tt_text_decode(text, &code);
		if (length)
			fprintf(stream, "\\u%04" PRIx32, code);
		else
			fprintf(stream, "\\\\x%02x", (unsigned char)*text);
		text += length ? length : 1;
	}
	fputc_unlocked('"', stream);
}

static void new_line(const struct json *json)
{
	fputc_unlocked('\n', json->stream);
	print_spaces(json->stream, 2 * json->depth);
}

static void begin_value(struct json *json, const char *key)
{
	if (json->follows_value)
		put_text(json->stream, json->depth > DEEPEST_LINE ? ", " : ",");
	if (json->depth && json->depth <= DEEPEST_LINE)
		new_line(json);
	if (key) {
		write_string(json->stream, key);
		put_text(json->stream, ": ");
	}
	json->follows_value = json->depth > 0;
}

static void begin_container(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	fputc_unlocked(bracket, json->stream);
	json->depth++;
	json->follows_value = false;
}

static void end_container(struct json *json, char bracket)
{
	if (json->depth-- <= DEEPEST_LINE && json->follows_value)
		new_line(json);
	fputc_unlocked(bracket, json->stream);
	json->follows_value = json->depth > 0;
	if (!json->depth)
		fputc_unlocked('\n', json->stream);
}

void json_begin_object(struct json *json, const char *key)
{
	begin_container(json, key, '{');
}

void json_end_object(struct json *json)
{
	end_container(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
	begin_container(json, key, '[');
}

void json_end_array(struct json *json)
{
	end_container(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
	begin_value(json, key);
	if (text)
		write_string(json->stream, text);
	else
		fputs_unlocked("null", json->stream);
}

void json_unsigned(struct json *json, const char *key, uint64_t number)
{
	char digits[sizeof("18446744073709551615")] = "";
	char *first = digits + sizeof(digits) - 1;
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	begin_value(json, key);
	put_text(json->stream, first);
}

void json_signed(struct json *json, const char *key, int64_t number)
{
	begin_value(json, key);
	fprintf(json->stream, "%" PRId64, number);
}

void json_double(struct json *json, const char *key, double number)
{
	if (!isfinite(number)) {
		json_null(json, key);
		return;
	}
	begin_value(json, key);
	fprintf(json->stream, "%.15g", number);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs_unlocked(value ? "true" : "false", json->stream);
}

void json_null(struct json *json, const char *key)
{
	json_string(json, key, NULL);
}
