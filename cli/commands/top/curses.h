/* ncurses, loaded only when it is needed, so that other commands start no slower. */
#pragma once

#define NCURSES_NOMACROS
#include <curses.h>

/* clang-format off */
#define CURSES_CALLS(X) \
	X(newterm) X(endwin) X(delscreen) X(newwin) X(cbreak) X(noecho) X(keypad) X(nodelay) \
	X(set_escdelay) X(typeahead) X(curs_set) X(start_color) X(use_default_colors) X(init_pair) \
	X(tigetstr) X(resize_term) X(wresize) X(clearok) X(werase) X(wmove) X(wattrset) X(waddstr) \
	X(wrefresh) X(wgetch)
/* clang-format on */

#define CURSES_MEMBER(name) __typeof__(name) *(name);
struct curses {
	CURSES_CALLS(CURSES_MEMBER)
};

/* Prints why when it returns false. */
bool curses_load(struct curses *curses);
