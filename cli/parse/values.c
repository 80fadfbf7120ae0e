#include "parse/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "parse/suggest.h"
#include "print/failure.h"

#define BILLION UINT64_C(1000000000)

struct unit {
	const char *suffix;
	uint64_t scale;
};

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

bool is_keyword(const char *text, const char *keyword)
{
	size_t length = strlen(keyword);
	text = skip_spaces(text);
	return strncasecmp(text, keyword, length) == 0 && !*skip_spaces(text + length);
}

char *trimmed_copy(const char *text)
{
	text = skip_spaces(text);
	size_t length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return strndup(text, length);
}

/* Only before exactly three digits, so that "1,5" is refused and not read as 15. */
static bool is_thousands_separator(const char *text)
{
	return (*text == ',' || *text == '_') && strspn(text + 1, "0123456789") == 3;
}

/* Reads a decimal and a unit, in integers so that 0.1s is exact. `units` ends with a zero. */
static bool parse_scaled(const char *text, const struct unit *units, uint64_t *value, bool *whole)
{
	__uint128_t digits = 0;
	uint64_t divisor = 1;
	bool any = false;
	text = skip_spaces(text);
	text += *text == '+';
	for (; is_digit(*text) || (any && is_thousands_separator(text)); text++, any = true)
		if (is_digit(*text) &&
		    (digits = digits * 10 + (unsigned)(*text - '0')) > UINT64_MAX)
			return false;
	if (*text == '.')
		for (text++; is_digit(*text); text++, any = true)
			if (divisor < BILLION * 1000 && digits <= UINT64_MAX) {
				digits = digits * 10 + (unsigned)(*text - '0');
				divisor *= 10;
			}
	while (units->suffix && !is_keyword(text, units->suffix))
		units++;
	digits *= units->scale;
	if (!any || !units->suffix || digits / divisor > UINT64_MAX)
		return false;
	*value = (uint64_t)(digits / divisor);
	*whole = digits % divisor == 0;
	return true;
}

bool parse_number(const char *text, uint64_t *number)
{
	static const struct unit units[] = {
		{"", 1}, {"k", 1000}, {"m", 1000000}, {"g", BILLION}, {0}};
	bool whole;
	return parse_scaled(text, units, number, &whole) && whole;
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct unit units[] = {{"", BILLION},
					    {"ns", 1},
					    {"us", 1000},
					    {"µs", 1000},
					    {"ms", 1000000},
					    {"s", BILLION},
					    {"sec", BILLION},
					    {"m", 60 * BILLION},
					    {"min", 60 * BILLION},
					    {"h", 3600 * BILLION},
					    {0}};
	bool whole;
	return parse_scaled(text, units, nanoseconds, &whole);
}

bool parse_percent(const char *text, double *percent)
{
	static const struct unit units[] = {{"", BILLION}, {"%", BILLION}, {0}};
	uint64_t scaled;
	bool whole;
	if (!parse_scaled(text, units, &scaled, &whole))
		return false;
	*percent = (double)scaled / BILLION;
	return true;
}

static bool refuse(const struct arguments *arguments, size_t option, const char *wanted)
{
	const struct command_option *known = &arguments->command->options[option];
	char letter[] = {'-', known->letter, '/', '\0'};
	fail("%s--%s cannot be '%s'", known->letter ? letter : "", known->name,
	     option_text(arguments, option, ""));
	advise("%s", wanted);
	return false;
}

bool option_number(const struct arguments *arguments, size_t option, uint64_t least, uint64_t most,
		   uint64_t *number)
{
	const char *text = option_text(arguments, option, NULL);
	if (!text || (parse_number(text, number) && *number >= least && *number <= most))
		return true;
	char wanted[96];
	snprintf(wanted, sizeof(wanted), "give a whole number from %" PRIu64 " to %" PRIu64, least,
		 most);
	return refuse(arguments, option, wanted);
}

bool option_duration(const struct arguments *arguments, size_t option, uint64_t *nanoseconds)
{
	const char *text = option_text(arguments, option, NULL);
	return !text || parse_duration(text, nanoseconds) ||
	       refuse(arguments, option, "give a duration, such as 1.5, 200ms or 2s");
}

bool option_percent(const struct arguments *arguments, size_t option, double *percent)
{
	const char *text = option_text(arguments, option, NULL);
	return !text || (parse_percent(text, percent) && *percent <= 100) ||
	       refuse(arguments, option, "give a percentage from 0 to 100, such as 0.5");
}

bool option_growth(const struct arguments *arguments, size_t option, double *percent)
{
	const char *text = option_text(arguments, option, NULL);
	return !text || parse_percent(text, percent) ||
	       refuse(arguments, option, "give a percentage of 0 or more, such as 5");
}

bool option_joined(const struct arguments *arguments, size_t option, char **list)
{
	if (!option_given(arguments, option))
		return true;
	size_t size;
	FILE *stream = open_memstream(list, &size);
	for (size_t i = 0, uses = 0; stream && i < arguments->given_count; i++)
		if (arguments->given[i].option == option)
			fprintf(stream, "%s%s", uses++ ? "," : "", arguments->given[i].value);
	if (stream && fclose(stream) == 0)
		return true;
	fail_no_memory();
	return false;
}

bool option_keyword(const struct arguments *arguments, size_t option,
		    const char *(*keyword)(size_t index), size_t *index)
{
	struct suggestion nearest = {.typed = option_text(arguments, option, NULL)};
	if (!nearest.typed)
		return true;
	char choices[256] = "";
	for (size_t i = 0; keyword(i); i++) {
		if (is_keyword(nearest.typed, keyword(i))) {
			*index = i;
			return true;
		}
		suggestion_consider(&nearest, keyword(i));
		size_t used = strlen(choices);
		snprintf(choices + used, sizeof(choices) - used, "%s%s", i ? ", " : "", keyword(i));
	}
	char wanted[sizeof(choices) + 96];
	if (nearest.best)
		snprintf(wanted, sizeof(wanted), "did you mean %s? The choices are: %s",
			 nearest.best, choices);
	else
		snprintf(wanted, sizeof(wanted), "the choices are: %s", choices);
	return refuse(arguments, option, wanted);
}

bool option_hertz(const struct arguments *arguments, size_t option, double *hertz)
{
	const char *text = option_text(arguments, option, NULL);
	if (!text)
		return true;
	uint64_t whole;
	char *unit;
	*hertz = strtod(text, &unit);
	if (parse_number(text, &whole))
		*hertz = (double)whole;
	else if (is_keyword(unit, "kHz"))
		*hertz *= 1000;
	else if (!is_keyword(unit, "") && !is_keyword(unit, "Hz"))
		*hertz = 0;
	if (*hertz > 0)
		return true;
	fail("'%s' is not a frequency", text);
	advise("give samples a second, such as 999, 0.5 or 10kHz");
	return false;
}
