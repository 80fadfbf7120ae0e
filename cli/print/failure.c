#include "print/failure.h"

#include <stdarg.h>
#include <stdlib.h>

#include "command.h"
#include "print/formatted.h"
#include "print/progress.h"
#include "print/terminal.h"

__attribute__((format(printf, 3, 0))) static void say(enum style style, const char *label,
						      const char *format, va_list args)
{
	progress_clear();
	struct terminal terminal = terminal_of(stderr);
	/* The cause must get out even when there is no memory, if only its start. */
	char start[1024];
	va_list again;
	va_copy(again, args);
	bool fits = vsnprintf(start, sizeof(start), format, again) < (int)sizeof(start);
	va_end(again);
	char *text = fits ? NULL : formatted_list(format, args);
	print_styled(&terminal, style, label);
	print_text(stderr, text ? text : start);
	fputc('\n', stderr);
	free(text);
}

int fail(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say(STYLE_HOT, "ticktally: ", format, args);
	va_end(args);
	return COMMAND_FAILED;
}

int advise(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say(STYLE_ACCENT, "  hint: ", format, args);
	va_end(args);
	return COMMAND_FAILED;
}

void warn_user(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say(STYLE_WARM, "ticktally: warning: ", format, args);
	va_end(args);
}

int fail_no_memory(void)
{
	return fail("out of memory");
}

int fail_with(struct tt_error *error)
{
	fail("%s", tt_error_cause(error));
	if (*tt_error_remedy(error))
		advise("%s", tt_error_remedy(error));
	tt_error_free(error);
	return COMMAND_FAILED;
}

static bool incomplete;

void *for_output(void *allocated)
{
	if (!allocated)
		incomplete = true;
	return allocated;
}

bool output_is_incomplete(void)
{
	return incomplete;
}
