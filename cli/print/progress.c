#include "print/progress.h"

#include <time.h>

#include "print/terminal.h"

enum {
	PATIENCE_MS = 300,
	REDRAW_MS = 100
};

static uint64_t next_draw; /* 0 while no work is under way. */
static bool drawn, disabled;

static uint64_t now_ms(void)
{
	struct timespec now = {0};
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void progress_show(void *context, const char *task, uint64_t done, uint64_t total)
{
	(void)context;
	uint64_t now = now_ms();
	if (!next_draw)
		next_draw = now + PATIENCE_MS;
	if (now < next_draw || disabled)
		return;
	next_draw = now + REDRAW_MS;
	struct terminal terminal = terminal_of(stderr);
	if (!terminal.redraws)
		return;
	fputc('\r', stderr);
	print_fitted(&terminal, task, terminal.width - sizeof("... 100%"));
	fputs("...", stderr);
	if (total)
		fprintf(stderr, " %.0f%%", 100 * (double)done / (double)total);
	fputs("\033[K", stderr);
	fflush(stderr);
	drawn = true;
}

void progress_disable(void)
{
	disabled = true;
}

void progress_clear(void)
{
	if (drawn) {
		fputs("\r\033[K", stderr);
		fflush(stderr);
	}
	drawn = false;
	next_draw = 0;
}
