/* Options' values, as people type them: surrounding spaces and letter case do not matter. */
#pragma once

#include <stdint.h>

#include "parse/arguments.h"

/* Whole numbers such as 5000, 5,000, 5_000, 5k or 1.5M. */
bool parse_number(const char *text, uint64_t *number);
/* Seconds, or a number with ns, us, ms, s, m, min or h. */
bool parse_duration(const char *text, uint64_t *nanoseconds);
/* With or without the sign. */
bool parse_percent(const char *text, double *percent);
bool is_keyword(const char *text, const char *keyword);
/* A copy without surrounding spaces, to be freed; NULL when memory runs out. */
char *trimmed_copy(const char *text);

/* Each of these leaves its result alone if the option was not given, and prints why when it
 * returns false. */
bool option_number(const struct arguments *arguments, size_t option, uint64_t least, uint64_t most,
		   uint64_t *number);
bool option_duration(const struct arguments *arguments, size_t option, uint64_t *nanoseconds);
bool option_hertz(const struct arguments *arguments, size_t option, double *hertz);
bool option_percent(const struct arguments *arguments, size_t option, double *percent);
/* A percentage that may pass 100. */
bool option_growth(const struct arguments *arguments, size_t option, double *percent);
/* The values of all its uses, with commas between them, to be freed. */
bool option_joined(const struct arguments *arguments, size_t option, char **list);
/* `keyword` gives each choice by its index, and NULL after the last. */
bool option_keyword(const struct arguments *arguments, size_t option,
		    const char *(*keyword)(size_t index), size_t *index);
