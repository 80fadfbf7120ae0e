/* Small helpers for C strings. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/shortage.h"

static inline bool tt_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* In a variadic function whose last named parameter is `format`: the formatted text, which the
 * caller frees, or NULL without memory. */
#define TT_FORMAT_ARGUMENTS(format)                                                      \
	({                                                                               \
		char *text_;                                                             \
		va_list arguments_;                                                      \
		va_start(arguments_, format);                                            \
		int length_ = TT_NOTING_SHORTAGE(vasprintf(&text_, format, arguments_)); \
		va_end(arguments_);                                                      \
		length_ < 0 ? NULL : text_;                                              \
	})
