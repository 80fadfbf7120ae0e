#include <ticktally/text.h>

#include <string.h>

#include "base/util.h"

size_t tt_text_decode(const char *text, uint32_t *code_point)
{
	static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	const uint8_t *bytes = (const uint8_t *)text;
	if (bytes[0] < 0x80) {
		*code_point = bytes[0];
		return bytes[0] != 0;
	}
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
	uint32_t code = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3fU);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*code_point = code;
	return length;
}

/* The length of the first character if it is safe, else 0. */
static size_t safe_character(const char *text)
{
	uint32_t code = 0;
	size_t length = tt_text_decode(text, &code);
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool moves_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	return control || moves_text ? 0 : length;
}

size_t tt_text_safe_length(const char *text)
{
	for (size_t at = 0;;) {
		while (text[at] >= ' ' && text[at] <= '~')
			at++;
		size_t length = safe_character(text + at);
		if (!length)
			return at;
		at += length;
	}
}

size_t tt_text_escape(char *buffer, size_t size, const char *text)
{
	static const char digits[] = "0123456789abcdef";
	size_t needed = 0;
	size_t written = 0;
	while (*text) {
		uint8_t byte = (uint8_t)*text;
		char escape[] = {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
		size_t safe = safe_character(text);
		size_t length = safe ? safe : sizeof(escape);
		if (needed + length < size) {
			memcpy(buffer + needed, safe ? text : escape, length);
			written = needed + length;
		}
		needed += length;
		text += safe ? safe : 1;
	}
	if (size)
		buffer[written] = '\0';
	return needed;
}
