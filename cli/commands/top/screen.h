/* The terminal as a grid to draw on and a source of keys. However the process ends or stops, the
 * terminal is left as it was found. */
#pragma once

#include "print/terminal.h"

/* Below these, a key is a byte. */
enum key {
	PRESS_ENTER = 256,
	PRESS_ESCAPE,
	PRESS_ERASE,
	PRESS_UP,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_NOTHING,
};

/* Where the next text goes. Text stops short of column `end`. */
struct pen {
	size_t row, column, end;
	bool selected;
};

struct screen_size {
	size_t rows, columns;
};

/* Checks that there is a terminal, before any thread starts. Both print why if they fail. */
bool screen_prepare(void);
bool screen_open(void);
void screen_close(void);

/* Sleeps until there may be something to do, or `fd` can be read; -1 is none. Returns false once
 * the terminal is gone. */
bool screen_wait(int fd);
/* An enum key or a byte, without waiting. */
int screen_key(void);

struct screen_size screen_size(void);
bool screen_is_unicode(void);
void screen_erase(void);
void screen_show(void);
/* Text may hold any bytes. What is too wide loses its end, or its middle if it is a name. */
void screen_write(struct pen *pen, enum style style, const char *text);
void screen_write_name(struct pen *pen, enum style style, const char *name);
/* Leaves out the first `skip` characters, once tabs are spaces. */
void screen_write_from(struct pen *pen, enum style style, const char *text, size_t skip);
/* Draws spaces up to a column. */
void screen_pad(struct pen *pen, size_t column);
size_t screen_width_of(const char *text);
/* Prints lines that fit the screen, each ended by a newline. */
void screen_print_wrapped(FILE *stream, const char *text);
