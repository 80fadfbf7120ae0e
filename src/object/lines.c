#include "object/lines.h"

#include <errno.h>
#include <string.h>

#define BUFFER_SIZE (64 * TT_KIB)
#define SIZE_LIMIT_GIB 2

static bool is_blank(char letter)
{
	return letter == ' ' || letter == '\t' || letter == '\r';
}

static char *trimmed(char *line, char *end)
{
	while (end > line && is_blank(end[-1]))
		end--;
	*end = '\0';
	return line;
}

struct tt_error *tt_read_lines(const struct tt_input *input, const char *path, tt_line_fn *take,
			       void *context)
{
	TT_AUTO_FREE char *buffer = malloc(BUFFER_SIZE);
	TT_TRY_ALLOC(buffer);
	bool overlong = false;
	uint64_t total = 0;
	for (size_t kept = 0;;) {
		if (TT_MAX(total, (uint64_t)input->status.st_size) > (uint64_t)SIZE_LIMIT_GIB << 30)
			return tt_errorf(TT_ERR_LIMIT, "%s is larger than %d GiB", path,
					 SIZE_LIMIT_GIB);
		ssize_t got =
			TEMP_FAILURE_RETRY(read(input->fd, buffer + kept, BUFFER_SIZE - kept));
		if (got <= 0)
			return got ? tt_error_system(errno, "cannot read %s", path) : NULL;
		total += (uint64_t)got;
		char *line = buffer, *end = buffer + kept + got;
		for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));) {
			if (!overlong && !take(context, trimmed(line, newline)))
				return NULL;
			overlong = false;
			line = newline + 1;
		}
		kept = (size_t)(end - line);
		if (kept == BUFFER_SIZE) {
			overlong = true;
			kept = 0;
		}
		memmove(buffer, line, kept);
	}
}

static int hex_digit(char letter)
{
	if (letter >= '0' && letter <= '9')
		return letter - '0';
	int lower = letter | 0x20;
	return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

bool tt_take_hex_field(char **text, uint64_t *value)
{
	char *at = *text;
	while (is_blank(*at))
		at++;
	if (at[0] == '0' && (at[1] | 0x20) == 'x')
		at += 2;
	const char *first = at;
	*value = 0;
	for (int digit; (digit = hex_digit(*at)) >= 0 && !(*value >> 60); at++)
		*value = *value << 4 | (uint64_t)digit;
	if (at == first || !is_blank(*at))
		return false;
	while (is_blank(*at))
		at++;
	*text = at;
	return true;
}
