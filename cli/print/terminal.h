/* Printing for people: width, colour, and text that may hold any bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The width of anything that is not a terminal. */
#define UNLIMITED_WIDTH (SIZE_MAX / 2)

struct terminal {
	FILE *stream;
	size_t width;
	bool redraws; /* A line can be erased and written again. */
	bool colour;
	bool unicode; /* Bars and lines may be drawn with more than ASCII. */
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_HOT,
	STYLE_WARM,
	STYLE_ACCENT,
};

struct terminal terminal_of(FILE *stream);
void set_style(const struct terminal *terminal, enum style style);
/* Heavier shares stand out more. */
enum style share_style(uint64_t weight, uint64_t whole);

/* All of these spell unsafe bytes as \xNN, and measure in columns. */
size_t text_width(const char *text);
void print_text(FILE *stream, const char *text);
void print_styled(const struct terminal *terminal, enum style style, const char *text);
/* Drops the end of text that is wider than `width`. */
void print_clipped(FILE *stream, const char *text, size_t width);
/* Drops the middle of text that is wider than `width`. Returns the columns used. */
size_t print_fitted(const struct terminal *terminal, const char *text, size_t width);
/* Goes on from column `indent`, breaks at spaces to fit a terminal, and ends the line. */
void print_wrapped(const struct terminal *terminal, const char *text, size_t indent);
void print_spaces(FILE *stream, size_t count);
