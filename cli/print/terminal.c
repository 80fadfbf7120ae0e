#include "print/terminal.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <ticktally/text.h>
#include <unistd.h>
#include <wchar.h>

enum {
	USUAL_WIDTH = 80,
	NARROWEST_WIDTH = 30,
	ESCAPE_WIDTH = 4,
};

static const char *environment(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static bool locale_is_utf8(void)
{
	const char *name = environment("LC_ALL") ?: environment("LC_CTYPE") ?: environment("LANG");
	return name && (strcasestr(name, "utf-8") || strcasestr(name, "utf8"));
}

static size_t columns_of(int fd)
{
	struct winsize size;
	long columns = ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
	if (!columns)
		columns = strtol(environment("COLUMNS") ?: "", NULL, 10);
	if (columns <= 0 || columns > UINT16_MAX)
		return USUAL_WIDTH;
	return columns < NARROWEST_WIDTH ? NARROWEST_WIDTH : (size_t)columns;
}

struct terminal terminal_of(FILE *stream)
{
	int fd = fileno(stream);
	if (fd < 0 || !isatty(fd))
		return (struct terminal){.stream = stream, .width = UNLIMITED_WIDTH};
	bool dumb = strcmp(environment("TERM") ?: "", "dumb") == 0;
	return (struct terminal){
		.stream = stream,
		.width = columns_of(fd),
		.redraws = !dumb,
		.colour = !dumb && !environment("NO_COLOR"),
		.unicode = !dumb && locale_is_utf8(),
	};
}

void set_style(const struct terminal *terminal, enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",  [STYLE_DIM] = "\033[2m",
		[STYLE_HOT] = "\033[31m",  [STYLE_WARM] = "\033[33m", [STYLE_ACCENT] = "\033[36m",
	};
	if (terminal->colour)
		fputs(codes[style], terminal->stream);
}

enum style share_style(uint64_t weight, uint64_t whole)
{
	if (!weight)
		return STYLE_DIM;
	if (weight >= whole / 5)
		return STYLE_HOT;
	return weight >= whole / 20 ? STYLE_WARM : STYLE_PLAIN;
}

/* The process stays in the C locale, so that numbers print alike everywhere. */
static size_t code_point_width(uint32_t code)
{
	static locale_t utf8;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t previous = uselocale(utf8);
	int width = wcwidth((wchar_t)code);
	uselocale(previous);
	return width < 0 ? 2 : (size_t)width;
}

/* A character, or one byte that must be escaped. */
struct glyph {
	size_t length, width;
	bool escaped;
};

static struct glyph glyph_at(const char *text)
{
	if (*text >= ' ' && *text <= '~')
		return (struct glyph){1, 1};
	uint32_t code;
	char alone[5] = {0};
	size_t length = tt_text_decode(text, &code);
	memcpy(alone, text, length);
	if (!tt_text_safe_length(alone))
		return (struct glyph){1, ESCAPE_WIDTH, true};
	return (struct glyph){length, code_point_width(code)};
}

static size_t span_width(const char *text, const char *end)
{
	size_t width = 0;
	for (struct glyph glyph; text < end; text += glyph.length) {
		glyph = glyph_at(text);
		width += glyph.width;
	}
	return width;
}

/* Prints as much of a span as fits, moves `*text` past that, and returns the columns used. */
static size_t print_span(FILE *stream, const char **text, const char *end, size_t room)
{
	size_t used = 0;
	while (*text < end) {
		struct glyph glyph = glyph_at(*text);
		if (used + glyph.width > room)
			break;
		if (glyph.escaped)
			fprintf(stream, "\\x%02x", (unsigned char)**text);
		else
			fwrite_unlocked(*text, 1, glyph.length, stream);
		used += glyph.width;
		*text += glyph.length;
	}
	return used;
}

size_t text_width(const char *text)
{
	return span_width(text, text + strlen(text));
}

void print_text(FILE *stream, const char *text)
{
	size_t safe = tt_text_safe_length(text);
	fwrite(text, 1, safe, stream);
	text += safe;
	print_span(stream, &text, text + strlen(text), UNLIMITED_WIDTH);
}

void print_styled(const struct terminal *terminal, enum style style, const char *text)
{
	set_style(terminal, style);
	print_text(terminal->stream, text);
	set_style(terminal, STYLE_PLAIN);
}

void print_clipped(FILE *stream, const char *text, size_t width)
{
	print_span(stream, &text, text + strlen(text), width);
}

size_t print_fitted(const struct terminal *terminal, const char *text, size_t width)
{
	const char *end = text + strlen(text);
	size_t left = span_width(text, end);
	const char *gap = terminal->unicode ? "…" : "...";
	size_t gap_width = terminal->unicode ? 1 : 3;
	if (left <= width || width <= gap_width)
		return print_span(terminal->stream, &text, end, width);
	size_t head = print_span(terminal->stream, &text, end, (width - gap_width + 1) / 2);
	fputs(gap, terminal->stream);
	for (left -= head; head + gap_width + left > width;) {
		struct glyph dropped = glyph_at(text);
		text += dropped.length;
		left -= dropped.width;
	}
	return head + gap_width + print_span(terminal->stream, &text, end, left);
}

/* A `command` in backquotes that fits a line counts as one word, so that it can be copied. */
static const char *end_of_word(const char *word, size_t room)
{
	const char *closing = *word == '`' ? strchr(word + 1, '`') : NULL;
	if (closing && span_width(word, strchrnul(closing, ' ')) <= room)
		word = closing;
	return strchrnul(word, ' ');
}

void print_wrapped(const struct terminal *terminal, const char *text, size_t indent)
{
	FILE *stream = terminal->stream;
	size_t room =
		terminal->width > indent + ESCAPE_WIDTH ? terminal->width - indent : ESCAPE_WIDTH;
	for (size_t used = 0; *text;) {
		const char *word = text + strspn(text, " ");
		const char *end = end_of_word(word, room);
		if (used && used + span_width(text, end) > room) {
			fputc('\n', stream);
			print_spaces(stream, indent);
			used = 0;
			text = word;
		}
		used += print_span(stream, &text, end, room - used);
	}
	fputc('\n', stream);
}

void print_spaces(FILE *stream, size_t count)
{
	while (count--)
		fputc_unlocked(' ', stream);
}
