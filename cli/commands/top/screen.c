#include "commands/top/screen.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <ticktally/text.h>
#include <unistd.h>
#include <wchar.h>

#include "command.h"
#include "commands/top/curses.h"
#include "commands/top/rescue.h"
#include "print/failure.h"

enum {
	ESCAPE_DELAY_MS = 50,
	TAB_WIDTH = 8,
	USUAL_ROWS = 24,
	CONTROL_L = 12,
	ESCAPE = 27,
	DELETE = 127,
};

static struct curses curses;
static SCREEN *screen;
static WINDOW *window;
static FILE *keyboard;
static struct terminal terminal;
static struct screen_size size;
static volatile sig_atomic_t stop_wanted, disturbed;
static const int noted_signals[] = {SIGTSTP, SIGWINCH, SIGCONT};

static bool point_to_report(void)
{
	advise("`ticktally report` prints the same views as text");
	return false;
}

bool screen_prepare(void)
{
	if (!isatty(STDOUT_FILENO)) {
		fail("top needs a terminal, and standard output is not one");
		return point_to_report();
	}
	keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!keyboard) {
		fail("top needs a terminal to read keys from: %s", strerror(errno));
		return point_to_report();
	}
	/* Only the character set, so that numbers keep their dots. The user's own locale need not
	 * be installed. */
	terminal = terminal_of(stdout);
	terminal.unicode =
		terminal.unicode && (setlocale(LC_CTYPE, "C.UTF-8") || setlocale(LC_CTYPE, ""));
	return curses_load(&curses);
}

static void note_signal(int signal)
{
	if (signal == SIGTSTP)
		stop_wanted = true;
	disturbed = true;
}

static void handle(int signal, void (*handler)(int))
{
	sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

/* Also has the next frame drawn afresh. */
static void measure(void)
{
	struct winsize given = {0};
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &given);
	size = (struct screen_size){given.ws_row ?: USUAL_ROWS, given.ws_col ?: terminal.width};
	curses.resize_term((int)size.rows, (int)size.columns);
	curses.wresize(window, (int)size.rows, (int)size.columns);
	curses.clearok(window, true);
}

static void choose_colours(void)
{
	terminal.colour = terminal.colour && curses.start_color() == OK &&
			  curses.use_default_colors() == OK &&
			  curses.init_pair(STYLE_HOT, COLOR_RED, -1) == OK &&
			  curses.init_pair(STYLE_WARM, COLOR_YELLOW, -1) == OK &&
			  curses.init_pair(STYLE_ACCENT, COLOR_CYAN, -1) == OK;
}

bool screen_open(void)
{
	/* ncurses leaves alone the signals that have handlers already. */
	rescue_install();
	for (size_t i = 0; i < COUNT(noted_signals); i++)
		handle(noted_signals[i], note_signal);
	screen = curses.newterm(NULL, stdout, keyboard);
	if (!screen || !curses.tigetstr("cup")) {
		bool known = screen;
		screen_close();
		fail("top cannot draw on this terminal: TERM is '%s', which %s",
		     getenv("TERM") ?: "", known ? "cannot move its cursor" : "is unknown here");
		advise("try TERM=xterm; or `ticktally report` prints the same views as text");
		return false;
	}
	static const char *const undoings[] = {"sgr0", "op", "cnorm", "rmkx"};
	for (size_t i = 0; i < COUNT(undoings); i++)
		rescue_add(curses.tigetstr(undoings[i]));
	rescue_add(curses.tigetstr("rmcup") ?: curses.tigetstr("clear"));
	rescue_arm(true);
	window = curses.newwin(0, 0, 0, 0);
	if (!window) {
		screen_close();
		fail_no_memory();
		return false;
	}
	curses.cbreak();
	curses.noecho();
	curses.keypad(window, true);
	curses.nodelay(window, true);
	curses.set_escdelay(ESCAPE_DELAY_MS);
	curses.typeahead(-1);
	curses.curs_set(0);
	choose_colours();
	measure();
	return true;
}

void screen_close(void)
{
	if (screen) {
		curses.endwin();
		rescue_arm(false);
		curses.delscreen(screen);
	}
	screen = NULL;
}

static void suspend(void)
{
	stop_wanted = false;
	curses.endwin();
	rescue_arm(false);
	handle(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	handle(SIGTSTP, note_signal);
	rescue_arm(true);
	curses.wrefresh(window);
}

bool screen_wait(int fd)
{
	sigset_t noted;
	sigset_t usual;
	sigemptyset(&noted);
	for (size_t i = 0; i < COUNT(noted_signals); i++)
		sigaddset(&noted, noted_signals[i]);
	struct pollfd sources[] = {{fileno(keyboard), POLLIN}, {fd, POLLIN}};
	pthread_sigmask(SIG_BLOCK, &noted, &usual);
	if (!disturbed)
		ppoll(sources, COUNT(sources), NULL, &usual);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	if (disturbed) {
		disturbed = false;
		if (stop_wanted)
			suspend();
		measure();
	}
	return !(sources[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

int screen_key(void)
{
	static const int meanings[][2] = {
		{ERR, PRESS_NOTHING},	    {'\n', PRESS_ENTER},	  {'\r', PRESS_ENTER},
		{KEY_ENTER, PRESS_ENTER},   {ESCAPE, PRESS_ESCAPE},	  {'\b', PRESS_ERASE},
		{DELETE, PRESS_ERASE},	    {KEY_BACKSPACE, PRESS_ERASE}, {KEY_UP, PRESS_UP},
		{KEY_DOWN, PRESS_DOWN},	    {KEY_LEFT, PRESS_LEFT},	  {KEY_RIGHT, PRESS_RIGHT},
		{KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN}, {KEY_HOME, PRESS_HOME},
		{KEY_END, PRESS_END},	    {KEY_BTAB, PRESS_BACK_TAB},
	};
	for (;;) {
		int key = curses.wgetch(window);
		for (size_t i = 0; i < COUNT(meanings); i++)
			if (meanings[i][0] == key)
				return meanings[i][1];
		if (key == CONTROL_L)
			measure();
		else if (key <= UINT8_MAX)
			return key;
	}
}

struct screen_size screen_size(void)
{
	return size;
}

bool screen_is_unicode(void)
{
	return terminal.unicode;
}

void screen_erase(void)
{
	curses.werase(window);
}

void screen_show(void)
{
	curses.wrefresh(window);
}

static void print_drawable(FILE *stream, const char *text, bool tabs)
{
	for (size_t column = 0; *text;) {
		uint32_t code;
		size_t length = tt_text_decode(text, &code);
		size_t width = tabs && *text == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
		if (tabs && *text == '\t') {
			print_spaces(stream, width);
		} else if (length && wcwidth((wchar_t)code) >= 0) {
			fwrite_unlocked(text, 1, length, stream);
		} else {
			fprintf(stream, "\\x%02x", (unsigned char)*text);
			length = 1;
		}
		text += length;
		column += width;
	}
}

enum layout {
	AS_IT_IS,
	CLIPPED,
	FITTED,
	WRAPPED,
};

/* What the locale cannot show is spelt out like what is unsafe. To be freed; NULL without memory.
 */
static char *laid_out(const char *text, enum layout layout, size_t width)
{
	char *drawable = NULL;
	char *result = NULL;
	size_t length;
	FILE *stream = open_memstream(&drawable, &length);
	if (!stream)
		return NULL;
	print_drawable(stream, text, layout != FITTED);
	fclose(stream);
	if (layout == AS_IT_IS || !drawable)
		return drawable;
	struct terminal page = {open_memstream(&result, &length), width,
				.unicode = terminal.unicode};
	if (page.stream) {
		if (layout == WRAPPED)
			print_wrapped(&page, drawable, 0);
		else if (layout == FITTED)
			print_fitted(&page, drawable, width);
		else
			print_clipped(page.stream, drawable, width);
		fclose(page.stream);
	}
	free(drawable);
	return result;
}

static void put(struct pen *pen, enum style style, const char *text)
{
	attr_t look = style == STYLE_BOLD ? A_BOLD : A_NORMAL;
	if (pen->selected)
		look |= A_REVERSE;
	else if (style == STYLE_DIM)
		look = A_DIM;
	else if (style > STYLE_DIM && terminal.colour)
		look = NCURSES_BITS(style, 0);
	curses.wattrset(window, (int)look);
	if (curses.wmove(window, (int)pen->row, (int)pen->column) == OK)
		curses.waddstr(window, text);
	pen->column += text_width(text);
}

static void write_text(struct pen *pen, enum style style, const char *text, enum layout layout)
{
	if (pen->column >= pen->end)
		return;
	char *shown = laid_out(text, layout, pen->end - pen->column);
	put(pen, style, shown ?: "");
	free(shown);
}

void screen_write(struct pen *pen, enum style style, const char *text)
{
	write_text(pen, style, text, CLIPPED);
}

void screen_write_name(struct pen *pen, enum style style, const char *name)
{
	write_text(pen, style, name, FITTED);
}

void screen_write_from(struct pen *pen, enum style style, const char *text, size_t skip)
{
	char *whole = laid_out(text, AS_IT_IS, 0);
	const char *rest = whole ?: "";
	for (uint32_t code; skip; skip--)
		rest += tt_text_decode(rest, &code);
	screen_write(pen, style, rest);
	free(whole);
}

void screen_pad(struct pen *pen, size_t column)
{
	static const char spaces[] = "                                ";
	const size_t most = sizeof(spaces) - 1;
	for (size_t end = MIN(column, pen->end); pen->column < end;)
		put(pen, STYLE_PLAIN, spaces + most - MIN(most, end - pen->column));
}

size_t screen_width_of(const char *text)
{
	char *shown = laid_out(text, AS_IT_IS, 0);
	size_t width = text_width(shown ?: text);
	free(shown);
	return width;
}

void screen_print_wrapped(FILE *stream, const char *text)
{
	char *lines = laid_out(text, WRAPPED, size.columns);
	fputs(lines ?: "", stream);
	free(lines);
}
