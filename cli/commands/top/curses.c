#include "commands/top/curses.h"

#include <dlfcn.h>

#include "print/failure.h"

#define BIND(name) bound = bound && (*(void **)&curses->name = dlsym(library, #name));

bool curses_load(struct curses *curses)
{
	void *library = dlopen("libncursesw.so.6", RTLD_LAZY | RTLD_LOCAL);
	bool bound = library;
	CURSES_CALLS(BIND)
	if (bound)
		return true;
	fail("cannot load ncurses: %s", dlerror());
	advise("install it (libncursesw6 in Debian), or use `ticktally report`");
	return false;
}
