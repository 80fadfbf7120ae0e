/* Formatting into new memory. Each result is to be freed, and is NULL when memory runs out,
 * which fails the command at its end. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "print/failure.h"

__attribute__((format(printf, 1, 0))) static inline char *formatted_list(const char *format,
									 va_list args)
{
	char *text;
	return for_output(vasprintf(&text, format, args) < 0 ? NULL : text);
}

/* In a variadic function whose last named parameter is `format`. */
#define FORMATTED_ARGUMENTS(format)                          \
	({                                                   \
		va_list args_;                               \
		va_start(args_, format);                     \
		char *text_ = formatted_list(format, args_); \
		va_end(args_);                               \
		text_;                                       \
	})
